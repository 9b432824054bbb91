/* in_step HZ MS: a loop that keeps time with the clock, and spends 30% of each turn in early(). */
#include <stdlib.h>

#include "tests/workloads/burn.h"

static inline __attribute__((always_inline)) uint64_t wall_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

SEPARATE static void early(uint64_t until_ns)
{
    while (wall_ns() < until_ns)
        continue;
}

SEPARATE static void late(uint64_t until_ns)
{
    while (wall_ns() < until_ns)
        continue;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;

    uint64_t turn_ns = 1000000000 / strtoul(argv[1], NULL, 10), at_ns = wall_ns();

    for (uint64_t end_ns = at_ns + strtoul(argv[2], NULL, 10) * 1000000; at_ns < end_ns;
         at_ns += turn_ns) {
        early(at_ns + turn_ns * 3 / 10);
        late(at_ns + turn_ns);
    }
    return 0;
}
