/* Random stacks for the mask, in which most words lie at the edge of some rule. */
#pragma once

#include "record/mask/stack_mask.h"

enum { CASE_MAX_WORDS = 300 };

static inline uint64_t case_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return *state >> 32 | *state << 32;
}

static inline uint64_t case_word(uint64_t *state, const struct word_rule *rule, uint64_t place)
{
    const struct code_range *range =
        &rule->code->sorted.items[case_random(state) % rule->code->sorted.count];
    const uint64_t edges[] = {range->start,
                              range->end,
                              range->start | (case_random(state) & rule->signature_bits),
                              place,
                              place + rule->stack_reach,
                              0,
                              case_random(state)};

    return edges[case_random(state) % COUNT_OF(edges)] + (case_random(state) % 5 - 2) * 4;
}

/* Whether both paths keep exactly the words that the rule says, for the stack of this seed. */
static inline bool mask_case_holds(uint64_t seed)
{
    struct code_ranges code = {0};
    struct word_rule rule = {&code, .stack_reach = 8 << 20, .word_bytes = 8};
    uint64_t stack[CASE_MAX_WORDS], expected[CASE_MAX_WORDS], found[CASE_MAX_WORDS];
    uint64_t address = case_random(&seed) >> 17 & -(uint64_t)8;
    size_t count = case_random(&seed) % CASE_MAX_WORDS;
    bool holds = true;

#ifdef __aarch64__
    rule.signature_bits = UINT64_C(0x7f) << 48;
    rule.misaligned_code_bits = 3;
#endif
    for (uint64_t left = 1 + case_random(&seed) % 12; left--;) {
        uint64_t start =
            (case_random(&seed) >> (17 + case_random(&seed) % 24) | 4096) & -(uint64_t)4096;

        code_ranges_add(&code,
                        (struct code_range){start, start + 4096 * (1 + case_random(&seed) % 99)});
    }
    code_ranges_update_zones(&code);
    for (size_t i = 0; i < count; i++) {
        stack[i] = case_word(&seed, &rule, address + 8 * i);
        expected[i] = is_stack_pointer(&rule, stack[i], address + 8 * (i + 1))
                          ? stack[i]
                          : keep_code(&rule, stack[i]);
    }
    for (enum mask_path path = MASK_PLAIN; path <= mask_best_path(); path++) {
        mask_stack(path, &rule, address, (const uint8_t *)stack, 8 * count, (uint8_t *)found);
        holds &= memcmp(found, expected, 8 * count) == 0;
    }
    code_ranges_free(&code);
    return holds;
}
