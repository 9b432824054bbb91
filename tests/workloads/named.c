/*
 * A program, or with -shared a library, that burns 200 ms in the function that -DNAME= names.
 * Names of one length give files that differ in nothing else but their build ids.
 */
#include <stdlib.h>

#include "tests/workloads/gate.h"

#ifndef NAME
#define NAME original
#endif

SEPARATE static void NAME(uint64_t us)
{
    burn_us(us);
}

void work(uint64_t us);

void work(uint64_t us)
{
    NAME(us);
    __asm__ volatile("");
}

/* With an argument, it first waits at the gate. */
int main(int argc, char **argv)
{
    if (argc > 1 && argv[1][0])
        wait_at_gate();
    work(WORK_US);
    return 0;
}
