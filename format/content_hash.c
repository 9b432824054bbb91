#include "format/content_hash.h"

#include "format/support/cursor.h"

#define PRIME_1 UINT64_C(0x9e3779b185ebca87)
#define PRIME_2 UINT64_C(0xc2b2ae3d27d4eb4f)
#define PRIME_3 UINT64_C(0x165667b19e3779f9)
#define PRIME_4 UINT64_C(0x85ebca77c2b2ae63)
#define PRIME_5 UINT64_C(0x27d4eb2f165667c5)

static uint64_t rotate(uint64_t value, unsigned bits)
{
    return value << bits | value >> (64 - bits);
}

static uint64_t mix(uint64_t lane, uint64_t word)
{
    return rotate(lane + word * PRIME_2, 31) * PRIME_1;
}

void content_hasher_add(struct content_hasher *hasher, struct bytes piece)
{
    struct cursor cursor = cursor_over(piece);
    uint64_t lanes[] = {PRIME_1 + PRIME_2, PRIME_2, 0, -PRIME_1};

    if (hasher->size)
        memcpy(lanes, hasher->lanes, sizeof lanes);
    while (cursor_left(&cursor) >= CONTENT_STRIPE_BYTES)
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            lanes[i] = mix(lanes[i], cursor_u64(&cursor));
    memcpy(hasher->lanes, lanes, sizeof lanes);
    if (cursor_left(&cursor))
        memcpy(hasher->tail, piece.data + cursor.offset, cursor_left(&cursor));
    hasher->size += piece.size;
}

static uint64_t merge_lanes(const uint64_t lanes[4])
{
    uint64_t value =
        rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);

    for (size_t i = 0; i < 4; i++)
        value = (value ^ mix(0, lanes[i])) * PRIME_1 + PRIME_4;
    return value;
}

void content_hasher_finish(const struct content_hasher *hasher, struct buffer *hash)
{
    struct cursor tail =
        cursor_over((struct bytes){hasher->tail, hasher->size % CONTENT_STRIPE_BYTES});
    uint64_t value = hasher->size >= CONTENT_STRIPE_BYTES ? merge_lanes(hasher->lanes) : PRIME_5;

    value += hasher->size;
    while (cursor_left(&tail) >= 8)
        value = rotate(value ^ mix(0, cursor_u64(&tail)), 27) * PRIME_1 + PRIME_4;
    if (cursor_left(&tail) >= 4)
        value = rotate(value ^ cursor_u32(&tail) * PRIME_1, 23) * PRIME_2 + PRIME_3;
    while (cursor_left(&tail))
        value = rotate(value ^ cursor_u8(&tail) * PRIME_5, 11) * PRIME_1;
    value = (value ^ value >> 33) * PRIME_2;
    value = (value ^ value >> 29) * PRIME_3;
    buffer_put_u64(hash, value ^ value >> 32);
    buffer_put_u64(hash, hasher->size);
}
