/* Which sections of an ELF file give names and unwind rules, and which rows of its tables. */
#pragma once

#include "format/elf/elf_file.h"

enum treatment { DROP, COPY, KEEP_CODE_SYMBOLS, KEEP_THEIR_NAMES, KEEP_CALL_SLOTS };

struct section_choice {
    const struct elf_file *elf;
    enum treatment *treatments;          /* for each section; the caller frees them */
    const struct elf_section *symbols;   /* .symtab, or NULL */
    const struct elf_section *go_module; /* holds pointers to the parts of Go's table; or NULL */
};

struct section_choice sections_choose(const struct elf_file *elf);

/* For a table of symbols or relocations. */
size_t section_row_bytes(const struct elf_file *elf, const struct elf_section *table);
bool section_keeps_row(const struct section_choice *choice, const struct elf_section *table,
                       size_t index);
