/*
 * chores [ALL_PERCENT [SEARCH_PERCENT]]: a fixed amount of work, so its time varies as that of a
 * real program does. The percentages scale the work of all four functions, and that of `search`.
 */
#include <stdlib.h>

#include "tests/workloads/burn.h"

enum { TABLE_WORDS = 1 << 14, ROUNDS = 100 };

static uint32_t table[TABLE_WORDS];
static volatile uint64_t result;

static inline __attribute__((always_inline)) uint32_t next_random(uint32_t *state)
{
    return (*state = *state * 1664525 + 1013904223) >> 8;
}

static SEPARATE void shuffle(unsigned count)
{
    for (uint32_t state = 1; count--;) {
        uint32_t *a = &table[next_random(&state) % TABLE_WORDS], kept = *a;
        uint32_t *b = &table[next_random(&state) % TABLE_WORDS];

        *a = *b;
        *b = kept;
    }
}

static SEPARATE void search(unsigned count)
{
    uint32_t at = 0;

    while (count--)
        at = table[(at + count) % TABLE_WORDS];
    result = at;
}

static SEPARATE void divide(unsigned count)
{
    uint64_t sum = 1;

    for (; count; count--)
        sum += (sum << 20) / count;
    result = sum;
}

static SEPARATE void branch(unsigned count)
{
    for (uint32_t state = 1; count--;)
        if (next_random(&state) & 1024)
            result++;
}

int main(int argc, char **argv)
{
    unsigned all = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 100;
    unsigned searches = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 100;

    for (uint32_t i = 0; i < TABLE_WORDS; i++)
        table[i] = i;
    for (unsigned round = 0; round < ROUNDS; round++) {
        shuffle(all * 20000);
        search(all * searches * 150);
        divide(all * 8000);
        branch(all * 8000);
    }
    return 0;
}
