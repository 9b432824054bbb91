/* Functions by address, with one name for each, whatever order the names arrive in. */
#pragma once

#include "convert/cache/cache.h"

/* Among aliases, the later kinds are the names that users know. */
enum symbol_scope {
    SYMBOL_LOCAL,
    SYMBOL_LOCAL_INDIRECT,
    SYMBOL_OLD_VERSION,
    SYMBOL_WEAK,
    SYMBOL_GLOBAL
};

struct symbol {
    uint64_t start, size;
    const char *name;   /* borrowed, and not empty. Within a cached table, it holds an offset */
    uint32_t enclosing; /* the table's own */
    uint8_t scope;      /* enum symbol_scope */
    bool is_label;      /* it has no size of its own: `size` is only a limit */
    uint16_t file;      /* of a local one: a number in the table's `files`, from 1; or 0 */
};

/* Push symbols onto a zeroed table, and finish it. Threads may then share it. */
struct symbol_table {
    ARRAY(struct symbol) symbols;
    ARRAY(const char *) files; /* source files, borrowed */
    bool has_ada;
    struct cache_entry cached; /* if it is from there, `symbols` shows it and `files` is empty */
};

/* Drops aliases and the labels within functions, and ends each other label at the next symbol. */
void symbol_table_finish(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

/* For a finished table, and for a zeroed one. */
void symbol_table_keep(const struct symbol_table *table, struct cache_key key);
bool symbol_table_recall(struct symbol_table *table, struct cache_key key);

/* The innermost symbol that holds `address`. Its name is NULL if there is none. */
struct symbol symbol_table_at(const struct symbol_table *table, uint64_t address);
/* The source file of a local symbol, or NULL. */
const char *symbol_table_file(const struct symbol_table *table, const struct symbol *symbol);
