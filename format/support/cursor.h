/*
 * The bounds-checked reader behind all parsing. A read past the end gives zeros and sets `failed`,
 * which stays set; so a parser reads a whole structure and then checks once.
 */
#pragma once

#include "format/support/buffer.h"

struct cursor {
    const uint8_t *data;
    size_t size;
    size_t offset; /* after a failure, where it happened */
    bool failed;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){.data = bytes.data, .size = bytes.size};
}

/* 0 after a failure, so that loops on it end. */
static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->failed ? 0 : cursor->size - cursor->offset;
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor))
        cursor->failed = true;
    if (cursor->failed || !cursor->data)
        return (struct bytes){0};
    cursor->offset += size;
    return (struct bytes){cursor->data + cursor->offset - size, size};
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    cursor_bytes(cursor, size);
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (offset > cursor->size)
        cursor->failed = true;
    if (!cursor->failed)
        cursor->offset = offset;
}

/* A little-endian number of `size` bytes, at most 8. */
static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    struct bytes bytes = cursor_bytes(cursor, size);
    uint64_t value = 0;

    if (bytes.data)
        memcpy(&value, bytes.data, size);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_number(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_number(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_number(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_number(cursor, 8);
}

/* Unsigned LEB128, of at most VARINT_MAX_BYTES. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && cursor_left(cursor); shift += 7) {
        uint8_t byte = cursor->data[cursor->offset++];

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* Signed LEB128. */
static inline int64_t cursor_signed_varint(struct cursor *cursor)
{
    size_t start = cursor->offset;
    uint64_t value = cursor_varint(cursor);
    size_t bits = (cursor->offset - start) * 7;

    if (!cursor->failed && bits < 64 && (value >> (bits - 1)))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

/* A string that is terminated within the data; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    const char *text = left ? (const char *)cursor->data + cursor->offset : "";

    cursor_skip(cursor, strnlen(text, left) + 1);
    return cursor->failed ? "" : text;
}
