/*
 * A program of a few hundred bytes that forks, spins and sleeps, so that its tape is small even
 * with a bundle. Build it with -static -nostartfiles -e begin.
 */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

static SEPARATE void spin(void)
{
    for (unsigned i = 0; i < 30000000; i++)
        __asm__ volatile("");
}

void begin(void);

void begin(void)
{
    static const struct timespec pause = {.tv_nsec = 1000000};
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

    spin();
    syscall(SYS_nanosleep, &pause, 0);
    if (child > 0)
        syscall(SYS_wait4, child, 0, 0, 0);
    _exit(0);
}
