/*
 * Most words of a stack are neither near code nor near the stack. So a block of words is first
 * screened, which is all that the paths differ in: pointers into the stack are copied, and words in
 * a zone of code are noted in a bitmap. Only those few are then looked up among the ranges.
 */
#include "record/mask/stack_mask.h"

#include "format/mask.h"

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#include <sys/auxv.h>
#endif

enum { BLOCK_WORDS = 64 };

static inline uint64_t load_word(const uint8_t *from, size_t word_bytes)
{
    uint64_t word = 0;

    memcpy(&word, from, word_bytes);
    return word;
}

static inline uint64_t screen_plain(const struct word_rule *rule, uint64_t address,
                                    const uint8_t *in, uint8_t *out, size_t count,
                                    size_t word_bytes)
{
    uint64_t in_zones = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t word = load_word(in + i * word_bytes, word_bytes);
        uint64_t kept = is_stack_pointer(rule, word, address + (i + 1) * word_bytes) ? word : 0;
        bool in_zone = false;

        for (size_t z = 0; z < ZONE_COUNT; z++)
            in_zone |= (word & ~rule->signature_bits) - rule->code->zones[z].start <
                       rule->code->zones[z].size;
        in_zones |= (uint64_t)in_zone << i;
        memcpy(out + i * word_bytes, &kept, word_bytes);
    }
    return in_zones;
}

#if defined(__x86_64__)

enum { VECTOR_WORDS = 4 };

enum mask_path mask_best_path(void)
{
    return __builtin_cpu_supports("avx2") ? MASK_VECTOR : MASK_PLAIN;
}

/*
 * AVX2 compares only signed numbers. With the sign flipped, their order is that of unsigned ones.
 */
__attribute__((target("avx2"))) static inline __m256i flipped(uint64_t number)
{
    return _mm256_set1_epi64x((int64_t)(number ^ UINT64_C(1) << 63));
}

/* Whether `words - start < size`, where `start` and `size` are flipped. */
__attribute__((target("avx2"))) static inline __m256i within(__m256i words, __m256i start,
                                                             __m256i size)
{
    return _mm256_cmpgt_epi64(size, _mm256_sub_epi64(words, start));
}

/* This architecture has no signatures. */
__attribute__((target("avx2"))) static uint64_t screen_vector(const struct word_rule *rule,
                                                              uint64_t address, const uint8_t *in,
                                                              uint8_t *out, size_t count)
{
    const struct zone *zones = rule->code->zones;
    const __m256i reach = flipped(rule->stack_reach), low_bits = _mm256_set1_epi64x(7);
    __m256i above = _mm256_add_epi64(flipped(address), _mm256_setr_epi64x(8, 16, 24, 32));
    __m256i starts[ZONE_COUNT], sizes[ZONE_COUNT];
    uint64_t in_zones = 0;

#pragma GCC unroll 4
    for (size_t z = 0; z < ZONE_COUNT; z++) {
        starts[z] = flipped(zones[z].start);
        sizes[z] = flipped(zones[z].size);
    }
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        __m256i words = _mm256_loadu_si256((const void *)(in + i * 8));
        __m256i in_zone = _mm256_setzero_si256();
        __m256i aligned = _mm256_cmpeq_epi64(words & low_bits, _mm256_setzero_si256());

#pragma GCC unroll 4
        for (size_t z = 0; z < ZONE_COUNT; z++)
            in_zone |= within(words, starts[z], sizes[z]);
        in_zones |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(in_zone)) << i;
        _mm256_storeu_si256((void *)(out + i * 8), words & aligned & within(words, above, reach));
        above = _mm256_add_epi64(above, _mm256_set1_epi64x(sizeof words));
    }
    return in_zones;
}

#else

enum { VECTOR_WORDS = 2 };

enum mask_path mask_best_path(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMD ? MASK_VECTOR : MASK_PLAIN;
}

static uint64_t screen_vector(const struct word_rule *rule, uint64_t address, const uint8_t *in,
                              uint8_t *out, size_t count)
{
    const struct zone *zones = rule->code->zones;
    const uint64x2_t reach = vdupq_n_u64(rule->stack_reach), low_bits = vdupq_n_u64(7);
    const uint64x2_t signature = vdupq_n_u64(rule->signature_bits);
    uint64x2_t above = {address + 8, address + 16}, bits = {1, 2}, in_zones = {0};
    uint64x2_t starts[ZONE_COUNT], sizes[ZONE_COUNT];

#pragma GCC unroll 4
    for (size_t z = 0; z < ZONE_COUNT; z++) {
        starts[z] = vdupq_n_u64(zones[z].start);
        sizes[z] = vdupq_n_u64(zones[z].size);
    }
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        uint64x2_t words = vreinterpretq_u64_u8(vld1q_u8(in + i * 8)), in_zone = {0};
        uint64x2_t kept = words & ~vtstq_u64(words, low_bits) & vcltq_u64(words - above, reach);

#pragma GCC unroll 4
        for (size_t z = 0; z < ZONE_COUNT; z++)
            in_zone |= vcltq_u64((words & ~signature) - starts[z], sizes[z]);
        in_zones |= in_zone & bits;
        vst1q_u8(out + i * 8, vreinterpretq_u8_u64(kept));
        above += vdupq_n_u64(sizeof words);
        bits = vshlq_n_u64(bits, VECTOR_WORDS);
    }
    return vaddvq_u64(in_zones);
}

#endif

/* It is inlined for each size of word, so that loads and stores are single instructions. */
__attribute__((always_inline)) static inline void
mask_words(enum mask_path path, const struct word_rule *shared_rule, uint64_t address,
           const uint8_t *in, size_t left, uint8_t *out, size_t word_bytes)
{
    /* Copies, or each store to `out` might change them for all the compiler knows. */
    struct code_ranges code = *shared_rule->code;
    struct word_rule rule = *shared_rule;

    rule.code = &code;
    while (left) {
        size_t count = MIN(left, BLOCK_WORDS);
        uint64_t in_zones;

        if (path == MASK_VECTOR && count >= VECTOR_WORDS) {
            count -= count % VECTOR_WORDS;
            in_zones = screen_vector(shared_rule, address, in, out, count);
        } else {
            in_zones = screen_plain(&rule, address, in, out, count, word_bytes);
        }
        for (; in_zones; in_zones &= in_zones - 1) {
            size_t offset = (size_t)__builtin_ctzll(in_zones) * word_bytes;
            uint64_t kept = load_word(out + offset, word_bytes) |
                            keep_code(&rule, load_word(in + offset, word_bytes));

            memcpy(out + offset, &kept, word_bytes);
        }
        left -= count;
        address += count * word_bytes;
        in += count * word_bytes;
        out += count * word_bytes;
    }
}

/* See format/mask.h. `out` has been masked, so a word in it is 0 unless it is an address. */
static void keep_small_handles(const struct word_rule *rule, uint64_t address, const uint8_t *in,
                               size_t count, uint8_t *out)
{
    static const size_t words_below_link[] = {SMALL_HANDLE_NEAR_WORDS, SMALL_HANDLE_FAR_WORDS};
    const struct code_range *small = &rule->code->small_handles;

    for (size_t link = 0; link + 2 < count; link++) {
        if (!is_stack_pointer(rule, load_word(out + link * 8, 8), address + (link + 1) * 8) ||
            !keep_code(rule, load_word(out + (link + 2) * 8, 8)))
            continue;
        for (size_t i = 0; i < COUNT_OF(words_below_link) && words_below_link[i] <= link; i++) {
            size_t offset = (link - words_below_link[i]) * 8;

            if (load_word(in + offset, 8) - small->start > small->end - small->start)
                break;
            memcpy(out + offset, in + offset, 8);
        }
    }
}

void mask_stack(enum mask_path path, const struct word_rule *rule, uint64_t address,
                const uint8_t *stack, size_t size, uint8_t *out)
{
    size_t rest = size & (rule->word_bytes - 1);

    if (rule->word_bytes == 4)
        mask_words(MASK_PLAIN, rule, address, stack, size / 4, out, 4);
    else
        mask_words(path, rule, address, stack, size / 8, out, 8);
    if (rule->word_bytes == 8 && rule->code->small_handles.end)
        keep_small_handles(rule, address, stack, size / 8, out);
    memset(out + size - rest, 0, rest);
}
