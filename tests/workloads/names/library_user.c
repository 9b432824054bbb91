/* Calls library.c, and then libc through its PLT as fast as it can. */
#include <stdlib.h>

#include "tests/workloads/burn.h"

void exported_function(uint64_t us);

int main(void)
{
    long sum = 0;

    exported_function(60000);
    for (uint64_t end = thread_cpu_us() + 80000; thread_cpu_us() < end;)
        for (long i = 0; i < 100000; i++)
            sum += labs(i);
    return sum == 0;
}
