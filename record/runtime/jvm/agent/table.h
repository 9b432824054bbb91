/* A hash table by address, whose entries lie side by side. The caller locks it. Zeroed, it is
 * empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
    const void *key;
    uintptr_t value;
    uint32_t number; /* 0 in an entry that does not exist */
    bool flag;
};

struct table {
    struct table_entry *entries;
    uint32_t *slots; /* twice as many as `capacity`. Each is 0, or an index plus 1 */
    size_t count, capacity;
};

struct table_entry table_get(const struct table *table, const void *key);
/* Adds or replaces. Without memory, it does nothing. */
void table_set(struct table *table, struct table_entry entry);
void table_free(struct table *table);
