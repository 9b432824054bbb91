/* Where functions start, by .eh_frame_hdr, which stripping leaves. */
#pragma once

#include "format/elf/elf_file.h"

struct function_extent {
    uint64_t start, size;
};

/* The first function that starts at or after `address`. Zeroed if there is none, or no index. */
struct function_extent elf_function_from(const struct elf_file *file, uint64_t address);

/* Where the index says that .eh_frame is, or 0. */
uint64_t elf_unwind_rules_address(const struct elf_file *file);
