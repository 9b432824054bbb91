/* ClickHouse's RowBinary: little-endian numbers, and a varint length before a string or an array.
 */
#pragma once

#include "format/support/cursor.h"
#include "format/wire.h"

static inline void row_put_bytes(struct buffer *out, struct bytes bytes)
{
    buffer_put_varint(out, bytes.size);
    buffer_put(out, bytes.data, bytes.size);
}

static inline void row_put_text(struct buffer *out, const char *text)
{
    row_put_bytes(out, (struct bytes){(const uint8_t *)text, text ? strlen(text) : 0});
}

/* An Array(UInt64). */
static inline void row_put_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
    buffer_put_varint(out, count);
    buffer_put(out, numbers, count * sizeof *numbers);
}

static inline void row_put_real(struct buffer *out, double real)
{
    buffer_put(out, &real, sizeof real);
}

/* A String that holds the message. */
static inline void row_put_message(struct buffer *out, const struct wire_schema *schema,
                                   const void *message)
{
    struct buffer encoded = {0};

    wire_encode(schema, message, &encoded);
    row_put_bytes(out, buffer_bytes(&encoded));
    buffer_free(&encoded);
}

static inline struct bytes row_bytes(struct cursor *rows)
{
    return cursor_bytes(rows, cursor_varint(rows));
}

/* The caller frees it. */
static inline char *row_text(struct cursor *rows)
{
    struct bytes bytes = row_bytes(rows);

    return string_copy_n(bytes.size ? (const char *)bytes.data : "", bytes.size);
}

/* A cursor over an Array(UInt64). */
static inline struct cursor row_numbers(struct cursor *rows)
{
    uint64_t count = cursor_varint(rows);

    return cursor_over(cursor_bytes(rows, MIN(count, UINT32_MAX) * sizeof(uint64_t)));
}

static inline double row_real(struct cursor *rows)
{
    uint64_t bits = cursor_u64(rows);
    double real;

    memcpy(&real, &bits, sizeof real);
    return real;
}

/* Into a zeroed `message`, which then needs wire_free(). If it is malformed, the cursor fails. */
static inline void row_message(struct cursor *rows, const struct wire_schema *schema, void *message)
{
    enum { FIXED_BYTES = 64 << 10, FOR_EACH_BYTE = 128 };
    struct bytes bytes = row_bytes(rows);
    size_t budget_bytes = FIXED_BYTES + FOR_EACH_BYTE * bytes.size;
    struct error ignored;

    rows->failed |= !wire_decode(schema, bytes, message, &budget_bytes, &ignored);
}
