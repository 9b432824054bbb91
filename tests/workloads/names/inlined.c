/* Spends 60 ms in code that is inlined in a static function, and 20 ms in a global one. */
#include "tests/workloads/names/steps.h"

#ifndef FIRST_VALUE
#define FIRST_VALUE 3
#endif

BURNER(exported_burner)

/* Code for --gc-sections to drop. Its lines, left at address 0, would reach over the real code. */
void never_called(void);
void never_called(void)
{
    __asm__ volatile(".fill 0x4000, 4, 0");
}

static SEPARATE uint64_t holder(uint64_t value)
{
    for (uint64_t end = thread_cpu_us() + 60000; thread_cpu_us() < end;)
        value = middle_step(value); /* line of holder */
    return value;
}

int main(int argc, char **argv)
{
    (void)argv;
    exported_burner(20000);
    return holder((uint64_t)argc + FIRST_VALUE) == 0;
}
