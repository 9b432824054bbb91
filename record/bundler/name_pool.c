#include "record/bundler/name_pool.h"

enum { BLOCK_BYTES = 16 << 10, MAX_NAME_BYTES = 1024, LEVEL = 1 };

/* With room for any result, zstd fails only for lack of memory. */
static size_t checked(size_t result)
{
    if (ZSTD_isError(result))
        out_of_memory();
    return result;
}

static void close_block(struct name_pool *pool)
{
    uint8_t packed[ZSTD_COMPRESSBOUND(BLOCK_BYTES)];

    pool->packer = pool->packer ?: allocated(ZSTD_createCCtx());

    size_t size = checked(ZSTD_compressCCtx(pool->packer, packed, sizeof packed, pool->open.data,
                                            pool->open.size, LEVEL));

    array_push(&pool->blocks, (struct bytes){memory_copy(packed, size), size});
    pool->open.size = 0;
}

uint32_t name_pool_add(struct name_pool *pool, const char *name)
{
    size_t length = strnlen(name, MAX_NAME_BYTES);

    if (pool->open.size + length >= BLOCK_BYTES)
        close_block(pool);

    size_t place = pool->blocks.count * BLOCK_BYTES + pool->open.size;

    buffer_put(&pool->open, name, length);
    buffer_put_u8(&pool->open, 0);
    return (uint32_t)place;
}

void name_pool_finish(struct name_pool *pool)
{
    close_block(pool);
    ZSTD_freeCCtx(pool->packer);
    pool->packer = NULL;
}

const char *name_pool_get(struct name_pool *pool, uint32_t place)
{
    size_t number = place / BLOCK_BYTES + 1;
    struct bytes block = pool->blocks.items[number - 1];

    if (number != pool->open_number)
        checked(ZSTD_decompress(buffer_room(&pool->open, BLOCK_BYTES), BLOCK_BYTES, block.data,
                                block.size));
    pool->open_number = number;
    return (const char *)pool->open.data + place % BLOCK_BYTES;
}

void name_pool_free(struct name_pool *pool)
{
    array_each (block, &pool->blocks)
        free((void *)block->data);
    array_free(&pool->blocks);
    buffer_free(&pool->open);
    ZSTD_freeCCtx(pool->packer);
    *pool = (struct name_pool){0};
}
