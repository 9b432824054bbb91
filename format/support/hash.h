/* Hash tables: one from pairs of numbers to a number, and one that numbers distinct strings. */
#pragma once

#include "format/support/buffer.h"

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    uint64_t hash = (a ^ (a >> 32)) * 0x9e3779b97f4a7c15 + b;

    hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
    return hash ^ (hash >> 32);
}

/* For tables in memory only: it may change between releases. */
uint64_t hash_bytes(struct bytes bytes);

/* Maps (u64, u32) to a u32 other than 0. A zeroed map is empty. */
struct id_map {
    struct id_map_slot {
        uint64_t key;
        uint32_t tag;
        uint32_t value; /* 0 in a free slot */
    } * slots;
    size_t count, capacity;
};

static inline struct id_map_slot *id_map_probe(const struct id_map *map, uint64_t key, uint32_t tag)
{
    for (size_t i = hash_pair(key, tag);; i++) {
        struct id_map_slot *slot = &map->slots[i & (map->capacity - 1)];

        if (!slot->value || (slot->key == key && slot->tag == tag))
            return slot;
    }
}

/* 0 if absent. */
static inline uint32_t id_map_get(const struct id_map *map, uint64_t key, uint32_t tag)
{
    return map->capacity ? id_map_probe(map, key, tag)->value : 0;
}

/* Adds or replaces. `value` must not be 0. */
void id_map_set(struct id_map *map, uint64_t key, uint32_t tag, uint32_t value);
void id_map_remove(struct id_map *map, uint64_t key, uint32_t tag);
void id_map_free(struct id_map *map);

/* Numbers distinct byte strings from 1, in order of arrival. A zeroed interner is empty. */
struct interner {
    ARRAY(struct bytes) entries; /* entry `id - 1`; each is terminated, and never moves */
    struct id_map by_hash;
};

uint32_t interner_add(struct interner *interner, struct bytes key);
/* 0 if absent. */
uint32_t interner_find(const struct interner *interner, struct bytes key);
void interner_free(struct interner *interner);

static inline struct bytes string_bytes(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static inline const char *interner_text(const struct interner *interner, uint32_t id)
{
    return (const char *)interner->entries.items[id - 1].data;
}

/* The interner's own copy of `text`: equal strings give the same pointer. */
static inline const char *interner_string(struct interner *interner, const char *text)
{
    return interner_text(interner, interner_add(interner, string_bytes(text)));
}
