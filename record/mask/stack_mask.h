/* Masks the words of a stack copy: the one loop of the recorder that must be fast. */
#pragma once

#include "record/mask/code_ranges.h"

/* Which words stay. */
struct word_rule {
    const struct code_ranges *code; /* with zones that are up to date */
    uint64_t signature_bits;        /* cleared in a code address before it is tested and stored */
    uint64_t misaligned_code_bits;  /* no instruction's address has any of these */
    /*
     * An unwinder goes from callee to caller, so of the pointers into the stack it needs only those
     * that are aligned and point above their own place. This is how far above, in bytes.
     */
    uint64_t stack_reach;
    size_t word_bytes; /* 4 or 8 */
};

/* The word without its signature if it points into code, or else 0. */
static inline uint64_t keep_code(const struct word_rule *rule, uint64_t word)
{
    uint64_t address = word & ~rule->signature_bits;
    bool is_aligned = !(address & rule->misaligned_code_bits);

    return address & -(uint64_t)(is_aligned & code_ranges_contain(rule->code, address));
}

/* Whether `word` points into the stack, at `lowest` or within reach above it. */
static inline bool is_stack_pointer(const struct word_rule *rule, uint64_t word, uint64_t lowest)
{
    /* No 32-bit process has memory here, and small negative numbers would pass for it. */
    const uint64_t end = rule->word_bytes == 4 ? 0xffffe000 : UINT64_MAX;

    return (word - lowest < rule->stack_reach) & !(word & (rule->word_bytes - 1)) & (word < end);
}

enum mask_path { MASK_PLAIN, MASK_VECTOR };

/* MASK_VECTOR where the CPU has AVX2 or NEON. Both paths give the same bytes. */
enum mask_path mask_best_path(void);

/*
 * Writes `size` bytes to `out`: the words of `stack` that stay, and zeros for all else. The copy's
 * first byte lay at `address`.
 */
void mask_stack(enum mask_path path, const struct word_rule *rule, uint64_t address,
                const uint8_t *stack, size_t size, uint8_t *out);
