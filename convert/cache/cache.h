/*
 * What conv has derived from binaries, kept between runs. An entry is a few arrays that are mapped
 * and used as they lie. Keys and checksums are hashed with a secret of this cache and with this
 * build of conv, so no input can choose its key, and an entry that checks out is one that it wrote.
 * Any thread may call these, and any number of processes may share the cache.
 */
#pragma once

#include "format/support/console.h"
#include "format/support/hash.h"

enum { CACHE_MAX_PARTS = 12 };

struct cache;

/* All that an entry depends on. Nothing is kept under a zeroed key, or under any made from it. */
struct cache_key {
    struct cache *cache;
    uint64_t hash[2];
};

/* Sets `*cache` to NULL if there is none to be had. Fails only for a wrong size. */
bool cache_open(struct cache **cache, const struct console *console, struct error *err);
void cache_close(struct cache *cache);

/* The key that others are made from. `cache` may be NULL. */
struct cache_key cache_root(struct cache *cache);
struct cache_key cache_key_with(struct cache_key key, struct bytes more);

static inline struct cache_key cache_key_named(struct cache_key key, const char *name)
{
    return cache_key_with(key, string_bytes(name));
}

struct cache_entry {
    struct bytes parts[CACHE_MAX_PARTS]; /* each is aligned for any number */
    struct bytes mapping;
};

/* False, with a zeroed entry, if it is absent or damaged. */
bool cache_get(struct cache_key key, struct cache_entry *entry);
/* Leaves it zeroed. */
void cache_entry_release(struct cache_entry *entry);
/* Keeps or replaces the entry, if there is room and the folder can be written. */
void cache_put(struct cache_key key, const struct bytes parts[static CACHE_MAX_PARTS]);

#define bytes_of(object) ((struct bytes){(const uint8_t *)&(object), sizeof(object)})
#define array_bytes(array)                                                                         \
    ((struct bytes){(const uint8_t *)(array)->items, (array)->count * sizeof *(array)->items})
/* Makes a zeroed array show a part. It must then be neither changed nor freed. */
#define array_show(array, part)                                                                    \
    ((array)->items = (void *)(part).data, (array)->count = (part).size / sizeof *(array)->items)
