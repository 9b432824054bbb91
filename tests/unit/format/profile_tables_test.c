#include "format/profile.h"
#include "tests/unit/test.h"

static uint64_t any_width(uint64_t *seed)
{
    uint64_t bits = random_below(seed, 65);

    return bits ? random_u64(seed) >> (64 - bits) : 0;
}

static struct buffer random_tables(uint64_t *seed)
{
    struct profile profile = {.sample_count = 7};
    struct buffer encoded = {0};

    profile_init(&profile);
    array_add(&profile.functions)->name = string_copy("main");
    array_add(&profile.threads)->name = string_copy("worker");
    for (int i = 0; i < 5; i++) {
        struct profile_frame *frame = array_add(&profile.frames);
        struct profile_stack *stack = array_add(&profile.stacks);
        uint32_t *numbers[] = {&frame->function,     &frame->file,   &frame->line,
                               &frame->inlined_into, &stack->caller, &stack->frame};

        frame->address = any_width(seed);
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            *numbers[k] = (uint32_t)any_width(seed);
    }
    wire_encode(&profile_schema, &profile, &encoded);
    profile_free(&profile);
    return encoded;
}

static struct buffer encode_and_free(struct profile *profile)
{
    struct buffer encoded = {0};

    wire_encode(&profile_schema, profile, &encoded);
    profile_free(profile);
    return encoded;
}

TEST(tables_decode_as_any_message_does_however_they_are_damaged)
{
    size_t accepted = 0, runs = 5000;

    for (uint64_t run = 0; run < runs; run++) {
        uint64_t seed = run;
        struct buffer bytes = random_tables(&seed);
        struct profile fast = {0}, plain = {0};
        size_t budget_bytes = SIZE_MAX;
        struct error err;

        for (uint64_t changes = run % 3; changes; changes--)
            bytes.data[random_below(&seed, bytes.size)] ^= 1 << random_below(&seed, 8);
        bytes.size -= run % 7 ? 0 : random_below(&seed, bytes.size);

        bool ok = profile_decode(buffer_bytes(&bytes), &fast, &budget_bytes, &err);

        ck_assert_int_eq(
            ok, wire_decode(&profile_schema, buffer_bytes(&bytes), &plain, &budget_bytes, &err));

        struct buffer found = encode_and_free(&fast), expected = encode_and_free(&plain);

        ck_assert(!ok || bytes_equal(buffer_bytes(&found), buffer_bytes(&expected)));
        accepted += ok;
        buffer_free(&bytes);
        buffer_free(&found);
        buffer_free(&expected);
    }
    ck_assert(accepted > runs / 4 && accepted < runs);
}

TEST(rows_of_numbers_count_against_the_budget)
{
    struct profile profile = {0};
    size_t budget_bytes = 999 * sizeof(struct profile_stack);

    array_extend(&profile.stacks, 1000);

    struct buffer bytes = encode_and_free(&profile);

    ASSERT_FAILS(profile_decode(buffer_bytes(&bytes), &profile, &budget_bytes, &err), "memory");
    profile_free(&profile);
    buffer_free(&bytes);
}
