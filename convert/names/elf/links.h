/* What an ELF file says of the other files that hold its debug information. */
#pragma once

#include "convert/names/elf/elf_file.h"

/* From .gnu_debuglink. `name` is "" if there is none. */
struct debug_link {
    const char *name;
    uint32_t checksum;
};

struct debug_link elf_debug_link(struct elf_file *file);

/* To the file that dwz moved shared DWARF to. `id` is empty if there is none. */
struct shared_link {
    const char *path;
    struct build_id id;
};

struct shared_link elf_shared_link(struct elf_file *file);
/* The id by which such links know `file`. */
struct build_id elf_shared_id(struct elf_file *file);
