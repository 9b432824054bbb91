#include "record/runtime/jvm/agent/table.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1024 };

static uint32_t *slot_for(const struct table *table, const void *key)
{
    for (size_t i = (uintptr_t)key * 0x9e3779b97f4a7c15 >> 32;; i++) {
        uint32_t *slot = &table->slots[i & (2 * table->capacity - 1)];

        if (!*slot || table->entries[*slot - 1].key == key)
            return slot;
    }
}

struct table_entry table_get(const struct table *table, const void *key)
{
    uint32_t link = table->count ? *slot_for(table, key) : 0;

    return link ? table->entries[link - 1] : (struct table_entry){0};
}

static void put(struct table *table, struct table_entry entry)
{
    uint32_t *slot = slot_for(table, entry.key);

    *slot = *slot ?: (uint32_t)++table->count;
    table->entries[*slot - 1] = entry;
}

/* Leaves out the entries that no longer exist, so it need not always grow. */
static bool make_room(struct table *table)
{
    struct table fresh = {.capacity = FIRST_CAPACITY};
    size_t existing = 0;

    for (size_t i = 0; i < table->count; i++)
        existing += table->entries[i].number != 0;
    while (fresh.capacity < existing + existing / 2)
        fresh.capacity *= 2;
    fresh.entries = malloc(fresh.capacity * sizeof *fresh.entries);
    fresh.slots = calloc(2 * fresh.capacity, sizeof *fresh.slots);
    if (!fresh.entries || !fresh.slots) {
        table_free(&fresh);
        return false;
    }
    for (size_t i = 0; i < table->count; i++)
        if (table->entries[i].number)
            put(&fresh, table->entries[i]);

    struct table old = *table;

    *table = fresh;
    table_free(&old);
    return true;
}

void table_set(struct table *table, struct table_entry entry)
{
    if (table->count < table->capacity || make_room(table))
        put(table, entry);
}

void table_free(struct table *table)
{
    free(table->entries);
    free(table->slots);
    *table = (struct table){0};
}
