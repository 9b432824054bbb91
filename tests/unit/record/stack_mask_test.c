#include "record/mask/address_spaces.h"
#include "tests/unit/record/mask_cases.h"
#include "tests/unit/test.h"

TEST(vector_and_plain_paths_keep_the_same_words)
{
    if (mask_best_path() != MASK_VECTOR)
        SKIP("this CPU has no vector path");
    for (uint64_t seed = 1; seed <= 5000; seed++)
        if (!mask_case_holds(seed))
            ck_abort_msg("seed %d", (int)seed);
}

TEST(only_addresses_of_code_and_of_the_stack_above_stay)
{
    enum { CODE = 0x400000, STACK = 0x7f000000 };
    struct code_ranges code = {0};
    struct word_rule rule = {&code, .stack_reach = 1 << 20, .word_bytes = 4};
    const uint32_t stack[] = {CODE + 16,  CODE - 4,   STACK + 64,       STACK,
                              STACK + 66, 0x6b636174, STACK + (2 << 20)};
    const uint32_t expected[COUNT_OF(stack)] = {CODE + 16, 0, STACK + 64};
    uint32_t found[COUNT_OF(stack)];

    code_ranges_add(&code, (struct code_range){CODE, CODE + 4096});
    code_ranges_update_zones(&code);
    mask_stack(mask_best_path(), &rule, STACK, (const uint8_t *)stack, sizeof stack,
               (uint8_t *)found);
    ck_assert_mem_eq(found, expected, sizeof found);
    code_ranges_free(&code);
}

enum { PID = 7, SMALL = 0x40000000, FRAME_WORDS = 12 };
#define RETURN_ADDRESS UINT64_C(0x7f0000001000)
#define STACK_ADDRESS UINT64_C(0x7e0000000000)

/* Masks `stack` for a process that has some code, and maps `path` at that offset. */
static void mask_with_mapping(const char *path, uint64_t offset, uint64_t stack[FRAME_WORDS])
{
    struct address_spaces *spaces = address_spaces_new();
    struct tape_mapping mappings[] = {{RETURN_ADDRESS - 16, 4096, 0, "/bin/program"},
                                      {0x7f1000000000, 1 << 20, offset, (char *)path}};
    uint64_t masked[FRAME_WORDS];

    address_spaces_see_reading(spaces, &(struct tape_process){PID, .before_ns = 1, .after_ns = 2,
                                                              .mappings = {mappings, 2}});
    address_spaces_advance(spaces, 3);

    struct word_rule rule = {address_spaces_find(spaces, PID, 4, 0).ranges, .stack_reach = 1 << 20,
                             .word_bytes = 8};

    mask_stack(mask_best_path(), &rule, STACK_ADDRESS, (uint8_t *)stack, sizeof masked,
               (uint8_t *)masked);
    memcpy(stack, masked, sizeof masked);
    address_spaces_free(spaces);
}

TEST(only_a_jitdump_hands_a_range_to_the_mask)
{
    const uint64_t handed = 0x7d0000000000;
    uint64_t stack[FRAME_WORDS] = {handed + 5, handed - 8, handed + (2 << 20)};

    mask_with_mapping("/tmp/jit-7.dump", handed, stack);
    ck_assert_mem_eq(stack, ((uint64_t[FRAME_WORDS]){handed + 5}), sizeof stack);
    mask_with_mapping("/tmp/large.so", handed, stack);
    ck_assert_uint_eq(stack[0], 0);
}

TEST(small_numbers_in_a_handed_range_stay_only_in_their_two_places_of_a_frame)
{
    uint64_t link = STACK_ADDRESS + 256, stack[FRAME_WORDS];

    for (int is_frame = 0; is_frame <= 1; is_frame++) {
        for (size_t i = 0; i < FRAME_WORDS; i++)
            stack[i] = SMALL + i;
        stack[8] = link;
        stack[10] = is_frame ? RETURN_ADDRESS : 0;
        mask_with_mapping("/tmp/jit-7.dump", SMALL, stack);

        uint64_t in_frame[FRAME_WORDS] = {
            [1] = SMALL + 1, [6] = SMALL + 6, [8] = link, [10] = RETURN_ADDRESS};
        uint64_t elsewhere[FRAME_WORDS] = {[8] = link};

        ck_assert_mem_eq(stack, is_frame ? in_frame : elsewhere, sizeof stack);
    }
}
