/* A library without relocations, whose work() spends about `us` microseconds in -DNAME=. */
#include <stdint.h>

#ifndef NAME
#define NAME original
#endif

__attribute__((noinline)) static void NAME(uint64_t us)
{
    for (uint64_t i = 0; i < 1500 * us; i++)
        __asm__ volatile("");
}

void work(uint64_t us);

void work(uint64_t us)
{
    NAME(us);
    __asm__ volatile("");
}
