#include <zstd.h>

#include "format/content_hash.h"
#include "tests/unit/test.h"

/* A zstd frame ends with the low half of its content's XXH64. */
TEST_EACH(hash_agrees_with_zstds_in_any_pieces, 100)
{
    uint64_t seed = (uint64_t)_i;
    uint8_t data[2000], frame[4000];
    size_t size = _i < 70 ? (size_t)_i : random_below(&seed, sizeof data);
    size_t first = random_below(&seed, size + 1);
    struct content_hasher hasher = {0};
    struct buffer hash = {0};
    ZSTD_CCtx *zstd = ZSTD_createCCtx();

    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)random_u64(&seed);
    content_hasher_add(&hasher, (struct bytes){data, first});
    content_hasher_add(&hasher, (struct bytes){data + first, size - first});
    content_hasher_finish(&hasher, &hash);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);

    size_t frame_size = ZSTD_compress2(zstd, frame, sizeof frame, data, size);

    ck_assert_mem_eq(hash.data, frame + frame_size - 4, 4);
    ck_assert_mem_eq(hash.data + 8, &(uint64_t){size}, 8);
    ZSTD_freeCCtx(zstd);
    buffer_free(&hash);
}
