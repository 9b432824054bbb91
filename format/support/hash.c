#include "format/support/hash.h"

uint64_t hash_bytes(struct bytes bytes)
{
    uint64_t hash = bytes.size, word = 0;
    size_t at = 0;

    for (; at + sizeof word <= bytes.size; at += sizeof word) {
        memcpy(&word, bytes.data + at, sizeof word);
        hash = hash_pair(hash, word);
    }
    word = 0;
    if (at < bytes.size)
        memcpy(&word, bytes.data + at, bytes.size - at);
    return hash_pair(hash, word);
}

static void id_map_grow(struct id_map *map)
{
    struct id_map old = *map;

    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = memory_table(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *id_map_probe(map, old.slots[i].key, old.slots[i].tag) = old.slots[i];
    free(old.slots);
}

void id_map_set(struct id_map *map, uint64_t key, uint32_t tag, uint32_t value)
{
    if (map->count * 8 >= map->capacity * 5)
        id_map_grow(map);

    struct id_map_slot *slot = id_map_probe(map, key, tag);

    map->count += !slot->value;
    *slot = (struct id_map_slot){key, tag, value};
}

void id_map_remove(struct id_map *map, uint64_t key, uint32_t tag)
{
    if (!id_map_get(map, key, tag))
        return;

    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(id_map_probe(map, key, tag) - map->slots);

    /* Entries that probed past the hole move back into it, so no probe ends early. */
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        size_t home = hash_pair(map->slots[i].key, map->slots[i].tag);

        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

void id_map_free(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}

/* Keys with the same hash take the tags 0, 1, 2...; `tag` ends at the first free one. */
static uint32_t search(const struct interner *interner, struct bytes key, uint64_t hash,
                       uint32_t *tag)
{
    for (*tag = 0;; ++*tag) {
        uint32_t id = id_map_get(&interner->by_hash, hash, *tag);

        if (!id || bytes_equal(interner->entries.items[id - 1], key))
            return id;
    }
}

uint32_t interner_find(const struct interner *interner, struct bytes key)
{
    uint32_t tag;

    return search(interner, key, hash_bytes(key), &tag);
}

uint32_t interner_add(struct interner *interner, struct bytes key)
{
    uint64_t hash = hash_bytes(key);
    uint32_t tag, id = search(interner, key, hash, &tag);

    if (id)
        return id;

    uint8_t *copy = memory_zeroed(key.size + 1, 1);

    if (key.size)
        memcpy(copy, key.data, key.size);
    array_push(&interner->entries, (struct bytes){copy, key.size});
    id = (uint32_t)interner->entries.count;
    id_map_set(&interner->by_hash, hash, tag, id);
    return id;
}

void interner_free(struct interner *interner)
{
    array_each (entry, &interner->entries)
        free((void *)entry->data);
    array_free(&interner->entries);
    id_map_free(&interner->by_hash);
}
