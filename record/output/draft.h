/* A chunk on its way to the tape, and threads that pack such chunks when one thread is too few. */
#pragma once

#include "format/chunk.h"

struct draft {
    struct chunk_header header;
    uint32_t records;
    struct buffer payload, packed;
};

void draft_pack(struct draft *draft, struct chunk_packer *packer);
/* Of its kernel records. It must then be packed again. */
void draft_keep_first_half(struct draft *draft);
/* Keeps its memory and its kind. */
void draft_clear(struct draft *draft);
void draft_free(struct draft *draft);

/* Packs drafts side by side, and gives them back in order. It belongs to one thread. */
struct draft_pool;

/* NULL if no thread can be started. */
struct draft_pool *draft_pool_new(unsigned threads, int level);
void draft_pool_free(struct draft_pool *pool);

/* How many it holds; 0 for NULL. */
size_t draft_pool_count(const struct draft_pool *pool);
bool draft_pool_is_full(const struct draft_pool *pool);
/* Takes the content of `draft`, and leaves it clear. */
void draft_pool_add(struct draft_pool *pool, struct draft *draft);
/* Waits for the oldest, which lasts until the next draft_pool_add(). */
struct draft *draft_pool_take(struct draft_pool *pool);
