/* Check tests that register themselves, and seeded random numbers. */
#pragma once

#include <check.h>
#include <stdint.h>

#include "format/support/error.h"

void test_register(const char *file, const TTest *test, int runs);

/* Runs once for each `_i` below `runs`: a row of a table, or a seed. */
#define TEST_EACH(name, runs)                                                                      \
    static const TTest *name; /* NOLINT(bugprone-macro-parentheses) */                             \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(__FILE__, name, (int)(runs));                                                \
    }                                                                                              \
    START_TEST(name)

#define TEST(name) TEST_EACH(name, 1)

/* Ends the test, which is reported as skipped for this reason. */
#define SKIP(reason) ck_abort_msg("SKIP %s", reason)

/* Asserts that `call`, which takes `&err`, succeeds. */
#define ASSERT_OK(call)                                                                            \
    do {                                                                                           \
        struct error err = {0};                                                                    \
        if (!(call))                                                                               \
            ck_abort_msg("%s: %s", #call, err.cause);                                              \
    } while (0)

/* Asserts that `call`, which takes `&err`, fails with `text` in its cause or advice. */
#define ASSERT_FAILS(call, text)                                                                   \
    do {                                                                                           \
        struct error err = {0};                                                                    \
        ck_assert_msg(!(call), "%s succeeded", #call);                                             \
        ck_assert_msg(strstr(err.cause, text) || strstr(err.advice, text),                         \
                      "'%s' is not in: %s %s", text, err.cause, err.advice);                       \
    } while (0)

/* splitmix64. `*state` starts as the seed. */
static inline uint64_t random_u64(uint64_t *state)
{
    uint64_t value = *state += 0x9e3779b97f4a7c15;

    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return bound ? random_u64(state) % bound : 0;
}
