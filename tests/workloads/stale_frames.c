/* Every frame is full of old return addresses. Build it with frame pointers and without tables. */
#include "tests/workloads/burn.h"

enum { STALE_WORDS = 32, RUN_US = 200000 };

SEPARATE static void leaf(void)
{
    for (unsigned i = 0; i < 1000000; i++)
        __asm__ volatile("");
}

SEPARATE static void descend(unsigned depth)
{
    void *volatile stale[STALE_WORDS];

    for (size_t i = 0; i < STALE_WORDS; i++)
        stale[i] = __builtin_return_address(0);
    if (depth)
        descend(depth - 1);
    else
        leaf();
    (void)stale[0];
}

int main(void)
{
    for (uint64_t end_us = thread_cpu_us() + RUN_US; thread_cpu_us() < end_us;)
        descend(2);
    return 0;
}
