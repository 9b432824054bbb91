/* Threads that pack drafts side by side, when one is too few. They come back in order. */
#pragma once

#include "record/output/draft.h"

/* It belongs to one thread. */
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
