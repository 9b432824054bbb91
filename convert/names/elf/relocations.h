/* The relocations that the dynamic linker applies to an ELF file. */
#pragma once

#include "format/elf/elf_file.h"

struct relocation {
    uint64_t slot, symbol;
    uint64_t addend; /* 0 where it is kept in the slot */
    uint32_t type;
};

/* To start, zero it and set `file`. */
struct relocations {
    struct elf_file *file;
    size_t next_section;
    struct cursor table;
    bool has_addends;
};

bool relocations_next(struct relocations *walk, struct relocation *relocation);
