/* The symbol tables of an ELF file. Names point into the file. */
#pragma once

#include "convert/names/symbols/symbol_table.h"
#include "format/elf/elf_file.h"

struct elf_symbols {
    struct elf_file *file;
    struct bytes entries, strings, versions;
    size_t count;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. The second is found without section headers too. */
struct elf_symbols elf_symbols_of(struct elf_file *file, uint32_t type);
/* An entry of either class, in the wider form. Zeroed if there is none. */
Elf64_Sym elf_symbols_entry(const struct elf_symbols *symbols, uint64_t index);
/* 0 if no symbol has that name. */
uint64_t elf_symbols_address_of(const struct elf_symbols *symbols, const char *name);

/* Pushes the functions and code labels. Of a kernel module, only those in its first code. */
void elf_symbols_add_functions(const struct elf_symbols *symbols, struct symbol_table *table);

/* The value of a tag in the dynamic segment, or 0. */
uint64_t elf_dynamic_value(const struct elf_file *file, uint64_t tag);
