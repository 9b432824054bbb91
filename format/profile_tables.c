/*
 * Decoding a profile's tables. Frames and stacks are millions of small rows of numbers, so the
 * usual form of those is read in place. Everything else, faults included, is left to wire_decode().
 */
#include "format/profile.h"
#include "format/support/cursor.h"

enum { TAG_BITS = 3, TAG_VARINT = 0, TAG_LENGTH = 2, ROW_HEADER_BYTES = 2, MAX_ROW_FIELDS = 5 };

#define KEY(field, tag) ((field) << TAG_BITS | (tag))

/*
 * Takes a row of `table`, if that comes next and has only the first `count` fields, in order, of
 * which those in the mask `narrow` fit 32 bits.
 */
static inline bool take_row(struct cursor *cursor, unsigned table, size_t count, unsigned narrow,
                            uint64_t *values)
{
    const uint8_t *start = cursor->data + cursor->offset;
    size_t left = cursor_left(cursor);

    if (left < ROW_HEADER_BYTES || start[0] != KEY(table, TAG_LENGTH) || start[1] > INT8_MAX ||
        start[1] > left - ROW_HEADER_BYTES)
        return false;

    struct cursor row = cursor_over((struct bytes){start + ROW_HEADER_BYTES, start[1]});

    for (size_t i = 0; i < count; i++) {
        bool present = cursor_left(&row) && row.data[row.offset] == KEY(i + 1, TAG_VARINT);

        row.offset += present;
        values[i] = present ? cursor_varint(&row) : 0;
        if (narrow >> i & 1 && values[i] > UINT32_MAX)
            return false;
    }
    if (row.failed || cursor_left(&row))
        return false;
    cursor->offset += ROW_HEADER_BYTES + row.size;
    return true;
}

static void take_rows(struct cursor *cursor, struct profile *profile, size_t *budget_bytes)
{
    struct cursor at = *cursor;
    size_t budget = *budget_bytes;
    uint64_t values[MAX_ROW_FIELDS];

    for (; budget >= sizeof(struct profile_frame) &&
           take_row(&at, PROFILE_FIELD_FRAMES, 5, ~(1U << 1), values);
         budget -= sizeof(struct profile_frame))
        array_push(&profile->frames,
                   (struct profile_frame){(uint32_t)values[0], values[1], (uint32_t)values[2],
                                          (uint32_t)values[3], (uint32_t)values[4]});
    for (; budget >= sizeof(struct profile_stack) &&
           take_row(&at, PROFILE_FIELD_STACKS, 2, ~0U, values);
         budget -= sizeof(struct profile_stack))
        array_push(&profile->stacks,
                   (struct profile_stack){(uint32_t)values[0], (uint32_t)values[1]});
    *cursor = at;
    *budget_bytes = budget;
}

/* One field; or all that is left, if the field's end is not plain to see. */
static struct bytes take_field(struct cursor *cursor)
{
    size_t start = cursor->offset;
    uint64_t tag = cursor_varint(cursor) & ((1 << TAG_BITS) - 1), number = cursor_varint(cursor);

    if (tag == TAG_LENGTH)
        cursor_skip(cursor, number);
    if (cursor->failed || (tag != TAG_LENGTH && tag != TAG_VARINT))
        cursor->offset = cursor->size;
    return (struct bytes){cursor->data + start, cursor->offset - start};
}

bool profile_decode(struct bytes piece, struct profile *profile, size_t *budget_bytes,
                    struct error *err)
{
    struct cursor cursor = cursor_over(piece);

    while (cursor_left(&cursor)) {
        take_rows(&cursor, profile, budget_bytes);
        if (cursor_left(&cursor) &&
            !wire_decode(&profile_schema, take_field(&cursor), profile, budget_bytes, err))
            return false;
    }
    return true;
}
