/* Many names that are seldom read, kept compressed: a kernel's would take megabytes. */
#pragma once

#include <zstd.h>

#include "format/support/buffer.h"

/* A zeroed pool is empty. */
struct name_pool {
    ARRAY(struct bytes) blocks;
    struct buffer open; /* the block that is being filled, or that was read last */
    size_t open_number; /* in the second case, its index plus 1 */
    ZSTD_CCtx *packer;
};

/* Returns the name's place. Places rise. */
uint32_t name_pool_add(struct name_pool *pool, const char *name);
/* Between the last add and the first get. */
void name_pool_finish(struct name_pool *pool);
/* The name lasts until the next call. */
const char *name_pool_get(struct name_pool *pool, uint32_t place);
void name_pool_free(struct name_pool *pool);
