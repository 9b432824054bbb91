/* What an ELF file says of the other files that hold its debug information. */
#pragma once

#include "format/elf/elf_file.h"

/* From .gnu_debuglink. `name` has no slash, and is "" if there is no link. */
struct debug_link {
    const char *name;
    uint32_t checksum;
};

struct debug_link elf_debug_link(const struct elf_file *file);

/* To the file that dwz moved shared DWARF to. `id` is empty if there is no link. */
struct shared_link {
    const char *path;
    struct build_id id;
};

/* From .gnu_debugaltlink. */
struct shared_link elf_alt_link(const struct elf_file *file);
