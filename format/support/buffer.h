/* Bytes: a borrowed run of them, and a growing buffer. Numbers are written little-endian. */
#pragma once

#include "format/support/array.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Ringtape needs a little-endian machine");

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* A zeroed buffer is empty. */
struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

enum { VARINT_MAX_BYTES = 10 };

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}

/* Room for `size` more bytes, which the caller fills and then adds to `buffer->size`. */
static inline uint8_t *buffer_room(struct buffer *buffer, size_t size)
{
    buffer->data = array_grow(buffer->data, &buffer->capacity, buffer->size + size, 1);
    return buffer->data + buffer->size;
}

static inline void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_room(buffer, size), data, size);
    buffer->size += size;
}

static inline void buffer_put_u8(struct buffer *buffer, uint8_t value)
{
    buffer_put(buffer, &value, sizeof value);
}

static inline void buffer_put_u16(struct buffer *buffer, uint16_t value)
{
    buffer_put(buffer, &value, sizeof value);
}

static inline void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
    buffer_put(buffer, &value, sizeof value);
}

static inline void buffer_put_u64(struct buffer *buffer, uint64_t value)
{
    buffer_put(buffer, &value, sizeof value);
}

/* Unsigned LEB128. */
static inline void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *start = buffer_room(buffer, VARINT_MAX_BYTES), *at = start;

    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    buffer->size += (size_t)(at - start);
}

/* Small steps of either sign, modulo 2^64, become small numbers. */
static inline uint64_t zigzag(uint64_t step)
{
    return step << 1 ^ -(step >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

/* Without the terminator. */
void buffer_put_string(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_put_hex(struct buffer *buffer, struct bytes bytes);

/* The content as a C string, until the buffer next changes. */
char *buffer_string(struct buffer *buffer) NEVER_NULL;
/* The content as a C string for the caller to free. The buffer is left empty. */
char *buffer_take_string(struct buffer *buffer) NEVER_NULL;

void buffer_free(struct buffer *buffer);
