/* Spends nearly all of its time on one line of source. */
#include "tests/workloads/burn.h"

#define REPEAT(times)                                                                              \
    for (unsigned i = 0; i < (times); i++)                                                         \
    __asm__ volatile("")

SEPARATE void spin(void);
SEPARATE void spin(void)
{
    REPEAT(1000);
    REPEAT(1000000); /* the hot line */
    REPEAT(2000);
}

int main(void)
{
    while (thread_cpu_us() < 200000)
        spin();
    return 0;
}
