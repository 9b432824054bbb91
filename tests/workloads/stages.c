/*
 * stages: burns CPU time in early() until a file named "late" appears in the current folder, and
 * then in late() until one named "done" does. Its stack is 32 KiB deep, and always changing.
 */
#include <stddef.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

BURNER(early)
BURNER(late)

int main(void)
{
    volatile uint64_t noise[4096];
    uint64_t state = 1;

    while (access("done", F_OK) != 0) {
        for (size_t i = 0; i < sizeof noise / sizeof *noise; i++)
            noise[i] = state = state * 6364136223846793005 + 1;
        (access("late", F_OK) == 0 ? late : early)(10000);
    }
    return 0;
}
