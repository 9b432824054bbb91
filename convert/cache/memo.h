/*
 * Answers about the addresses of one binary, gathered over many runs in one entry of the cache.
 * An answer is an item of bytes. It may hold the numbers of other items of its draft, such as
 * texts.
 */
#pragma once

#include <pthread.h>

#include "convert/cache/cache.h"

struct memo_row {
    uint64_t address;
    uint32_t base, item; /* `item` counts from `base`, where its draft's items begin */
};

typedef ARRAY(struct memo_row) memo_row_array;

/* What one thread has learned. A zeroed draft is empty. */
struct memo_draft {
    memo_row_array rows;
    struct buffer items;
    struct id_map item_by_hash;
};

/* Threads may share one. A zeroed memo knows nothing, and keeps nothing. */
struct memo {
    struct cache_key key;
    struct cache_entry entry;
    pthread_mutex_t lock; /* of `news` */
    struct memo_draft news;
};

struct memo_answer {
    const void *item; /* NULL if there is none. It lasts until the memo is closed */
    const uint8_t *base;
};

void memo_open(struct memo *memo, struct cache_key key);
/* Keeps the new answers if there are at least `min_count`, and leaves the memo zeroed. */
void memo_close(struct memo *memo, size_t min_count);

static inline bool memo_is_kept(const struct memo *memo)
{
    return memo->key.cache;
}

struct memo_answer memo_recall(const struct memo *memo, uint64_t address);

/* Number 0 is NULL. */
static inline const void *memo_item(struct memo_answer answer, uint32_t number)
{
    return number ? answer.base + number : NULL;
}

/* Equal items share a number. Each is aligned for any number. No bytes give 0. */
uint32_t memo_draft_item(struct memo_draft *draft, struct bytes item);
void memo_draft_answer(struct memo_draft *draft, uint64_t address, struct bytes item);
/* Leaves the draft empty. */
void memo_hand_in(struct memo *memo, struct memo_draft *draft);
