/* brief: spends 30 ms of CPU time in two functions, for tests that run it many times. */
#include "tests/workloads/burn.h"

BURNER(first)
BURNER(second)

int main(void)
{
    first(20000);
    second(10000);
    return 0;
}
