/*
 * Samples in columns. A column is a base and, for each sample, what it adds to the base, cut into
 * planes of one byte each. Like bytes then lie together, which zstd packs well and the CPU unpacks
 * with vectors; a constant column has no plane at all. Times are first turned into steps.
 */
#include "format/profile.h"
#include "format/support/cursor.h"

enum { COLUMN_PLAIN, COLUMN_STEPS };

void sample_block_reserve(struct sample_block *block, size_t count)
{
    if (count <= block->capacity)
        return;
    block->capacity = MAX(count, 2 * block->capacity);
    for (size_t i = 0; i < COLUMN_END; i++)
        block->columns[i] = memory_resize(block->columns[i], block->capacity, sizeof(uint64_t));
    for (size_t i = 0; i < block->field_count; i++)
        block->fields[i] = memory_resize(block->fields[i], block->capacity, sizeof(uint64_t));
}

static uint64_t *field_column(struct sample_block *block, size_t slot)
{
    while (block->field_count <= slot)
        block->fields[block->field_count++] = memory_zeroed(block->capacity, sizeof(uint64_t));
    return block->fields[slot];
}

void sample_block_add_fields(struct sample_block *block, size_t count)
{
    field_column(block, count - 1);
}

static void clear_fields(struct sample_block *block, size_t first, size_t count)
{
    for (size_t i = 0; i < block->field_count; i++)
        memset(block->fields[i] + first, 0, count * sizeof(uint64_t));
}

void sample_block_add(struct sample_block *block, const uint64_t values[COLUMN_END])
{
    size_t row = block->count++;

    sample_block_reserve(block, row + 1);
#pragma GCC unroll 8
    for (size_t i = 0; i < COLUMN_END; i++)
        block->columns[i][row] = values[i];
    clear_fields(block, row, 1);
}

void sample_block_set_field(struct sample_block *block, size_t slot, uint64_t value)
{
    field_column(block, slot)[block->count - 1] = value;
}

void sample_block_append(struct sample_block *block, const struct sample_block *from, size_t first,
                         size_t count)
{
    size_t bytes = count * sizeof(uint64_t);

    sample_block_reserve(block, block->count + count);
    clear_fields(block, block->count, count);
    for (size_t i = 0; i < COLUMN_END; i++)
        memcpy(block->columns[i] + block->count, from->columns[i] + first, bytes);
    for (size_t i = 0; i < from->field_count; i++)
        memcpy(field_column(block, i) + block->count, from->fields[i] + first, bytes);
    block->count += count;
}

void sample_block_free(struct sample_block *block)
{
    for (size_t i = 0; i < COLUMN_END; i++)
        free(block->columns[i]);
    for (size_t i = 0; i < block->field_count; i++)
        free(block->fields[i]);
    *block = (struct sample_block){0};
}

static void encode_column(size_t column, const uint64_t *values, size_t count, uint64_t *addends,
                          struct buffer *out)
{
    uint64_t base = values[0], all_bits = 0;
    uint8_t planes = 0;

    /* Most columns are constant, and then each value equals the next. */
    if (memcmp(values, values + 1, (count - 1) * sizeof *values) == 0) {
        count = 0;
    } else if (column == COLUMN_TIME) {
        addends[0] = 0;
        for (size_t i = 1; i < count; i++)
            addends[i] = zigzag(values[i] - values[i - 1]);
    } else {
        for (size_t i = 0; i < count; i++)
            base = MIN(base, values[i]);
        for (size_t i = 0; i < count; i++)
            addends[i] = values[i] - base;
    }
    for (size_t i = 0; i < count; i++)
        all_bits |= addends[i];
    for (; all_bits; all_bits >>= 8)
        planes++;

    buffer_put_u8(out, (uint8_t)column);
    buffer_put_u8(out, column == COLUMN_TIME ? COLUMN_STEPS : COLUMN_PLAIN);
    buffer_put_u8(out, planes);
    buffer_put_u64(out, base);
    for (unsigned plane = 0; plane < planes; plane++) {
        uint8_t *bytes = buffer_room(out, count);

        for (size_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)(addends[i] >> 8 * plane);
        out->size += count;
    }
}

static bool all_zero(const uint64_t *values, size_t count)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < count; i++)
        bits |= values[i];
    return !bits;
}

void sample_block_encode(const struct sample_block *block, struct buffer *out)
{
    uint64_t *addends = memory_resize(NULL, block->count, sizeof *addends);

    buffer_put_u32(out, (uint32_t)block->count);
    for (size_t column = 0; block->count && column < COLUMN_END; column++)
        encode_column(column, block->columns[column], block->count, addends, out);
    /* Which thread happened to allocate a field must not show in the file. */
    for (size_t slot = 0; slot < block->field_count; slot++)
        if (!all_zero(block->fields[slot], block->count))
            encode_column(FIRST_FIELD_COLUMN + slot, block->fields[slot], block->count, addends,
                          out);
    free(addends);
}

/* With a constant number of planes, this becomes one pass with vectors. */
static inline void join_planes(uint64_t base, const uint8_t *restrict bytes, unsigned planes,
                               uint64_t *restrict values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t addend = 0;

        for (unsigned plane = 0; plane < planes; plane++)
            addend |= (uint32_t)bytes[plane * count + i] << 8 * plane;
        values[i] = base + addend;
    }
}

static void decode_column(uint8_t coding, uint64_t base, const uint8_t *restrict bytes,
                          unsigned planes, uint64_t *restrict values, size_t count)
{
    uint64_t start = coding == COLUMN_STEPS ? 0 : base;

    if (planes == 0)
        join_planes(start, bytes, 0, values, count);
    else if (planes == 1)
        join_planes(start, bytes, 1, values, count);
    else if (planes == 2)
        join_planes(start, bytes, 2, values, count);
    else
        join_planes(start, bytes, 3, values, count);
    for (unsigned plane = 3; plane < planes; plane++)
        for (size_t i = 0; i < count; i++)
            values[i] += (uint64_t)bytes[plane * count + i] << 8 * plane;
    for (size_t i = 0; coding == COLUMN_STEPS && i < count; i++)
        values[i] = base += unzigzag(values[i]);
}

bool sample_block_decode(struct bytes payload, unsigned columns, struct sample_block *block,
                         struct error *err)
{
    struct cursor cursor = cursor_over(payload);
    size_t count = cursor_u32(&cursor);

    block->count = 0;
    if (count > SAMPLE_BLOCK_MAX)
        return fail(err, "a block has %zu samples, and the limit is %d", count, SAMPLE_BLOCK_MAX);
    sample_block_reserve(block, count);
    clear_fields(block, 0, count);
    columns &= ALL_COLUMNS | ALL_FIELDS;
    while (cursor_left(&cursor)) {
        uint8_t column = cursor_u8(&cursor), coding = cursor_u8(&cursor);
        uint8_t planes = cursor_u8(&cursor);
        uint64_t base = cursor_u64(&cursor);
        struct bytes bytes = cursor_bytes(&cursor, planes * count);

        if (cursor.failed || column >= FIRST_FIELD_COLUMN + SAMPLE_MAX_FIELDS ||
            !(columns & COLUMN_BIT(column)))
            continue;
        if (planes > sizeof base || coding > COLUMN_STEPS)
            return fail(err, "column %u of a block has an unknown coding", column);
        decode_column(coding, base, bytes.data, planes,
                      column < COLUMN_END ? block->columns[column]
                                          : field_column(block, column - FIRST_FIELD_COLUMN),
                      count);
        columns &= ~COLUMN_BIT(column);
    }
    if (cursor.failed || (count && (columns & ALL_COLUMNS)))
        return fail(err, "a block of samples is cut short at byte %zu", cursor.offset);
    block->count = count;
    return true;
}
