/* The functions of one binary, from every table in its files but DWARF. Threads may share them. */
#pragma once

#include "convert/names/search/image_files.h"
#include "convert/names/symbols/symbol_table.h"
#include "convert/runtime/interface/runtime.h"
#include "format/support/hash.h"

struct image_symbols {
    struct symbol_table functions;
    struct plt *plt; /* NULL without a file */
    struct runtime_binary runtime;
    bool has_full_table; /* and not only what it exports */
    struct buffer mini_debug_info;
    struct elf_file *mini_debug_file;
};

/* `symbols` is zeroed at first. It points into the files. */
void image_symbols_load(struct image_symbols *symbols, struct image_files *files);
void image_symbols_free(struct image_symbols *symbols);

/* From the ELF tables, and not from a runtime's. See symbol_table_at(). */
struct symbol image_symbols_at(const struct image_symbols *symbols, uint64_t address);
