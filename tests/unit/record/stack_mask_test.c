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
