#include "format/kernel_record.h"
#include "format/profile.h"
#include "tests/unit/test.h"

static const struct {
    struct sample_field field;
    int64_t value;
} readings[] = {
    {{.type = VALUE_UNSIGNED, .offset = 0, .size = 2}, 0xfffe},
    {{.type = VALUE_SIGNED, .offset = 0, .size = 2}, -2},
    {{.type = VALUE_SIGNED, .offset = 2, .size = 2}, 7},
    {{.type = VALUE_SIGNED, .offset = 4, .size = 8}, INT64_MIN},
    {{.source = FIELD_FROM_DATA_ADDRESS}, 0x7000},
    {{.offset = 8, .size = 8}, 0},
    {{.offset = UINT32_MAX, .size = 1}, 0},
    {{.size = 9}, 0},
    {{.source = 99, .size = 2}, 0},
};

TEST_EACH(a_field_is_read_from_its_place_and_is_zero_outside_the_record, COUNT_OF(readings))
{
    const struct tape_event event = {.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW};
    struct buffer body = {0};
    struct kernel_sample sample;

    buffer_put_u64(&body, 0x7000);
    buffer_put_u32(&body, 12);
    buffer_put_u32(&body, 0x0007fffe);
    buffer_put_u64(&body, UINT64_C(1) << 63);
    ck_assert(kernel_sample_parse(
        &event, &(struct kernel_record){PERF_RECORD_SAMPLE, 0, buffer_bytes(&body)}, &sample));
    ck_assert_int_eq((int64_t)kernel_sample_field(&sample, &readings[_i].field),
                     readings[_i].value);
    buffer_free(&body);
}

static void pass_through_file(const struct sample_block *from, unsigned columns,
                              struct sample_block *to)
{
    struct buffer payload = {0};

    sample_block_encode(from, &payload);
    ASSERT_OK(sample_block_decode(buffer_bytes(&payload), columns, to, &err));
    buffer_free(&payload);
}

TEST_EACH(fields_come_back_from_a_block_and_absent_ones_are_zero, 8)
{
    enum { ROWS = 300 };
    static uint64_t expected[ROWS][SAMPLE_MAX_FIELDS];
    const uint64_t plain[COLUMN_END] = {0};
    struct sample_block made = {0}, joined = {0}, read = {0};
    uint64_t seed = (uint64_t)_i + 1;

    memset(expected, 0, sizeof expected);
    for (size_t row = 0; row < ROWS; row++) {
        size_t slot = random_u64(&seed) % SAMPLE_MAX_FIELDS;

        sample_block_add(&made, plain);
        if (row > 10 && slot % 3 == 0)
            sample_block_set_field(&made, slot, expected[row][slot] = random_u64(&seed));
    }
    sample_block_append(&joined, &made, 0, 100);
    sample_block_append(&joined, &made, 100, ROWS - 100);
    pass_through_file(&joined, ALL_COLUMNS | ALL_FIELDS, &read);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t slot = 0; slot < SAMPLE_MAX_FIELDS; slot++)
            ck_assert_uint_eq(sample_block_field(&read, slot, row), expected[row][slot]);

    /* A block that is used again keeps nothing of the one before it. */
    pass_through_file(&joined, ALL_COLUMNS | FIELD_BIT(3), &read);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t slot = 0; slot < SAMPLE_MAX_FIELDS; slot++)
            ck_assert_uint_eq(sample_block_field(&read, slot, row),
                              slot == 3 ? expected[row][slot] : 0);
    sample_block_free(&made);
    sample_block_free(&joined);
    sample_block_free(&read);
}
