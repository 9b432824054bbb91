/* For LD_PRELOAD: makes perf_event_open slow, as it is on a host with no CPU to spare. */
#include <sys/syscall.h>
#include <time.h>

#include "tests/workloads/syscall_hook.h"

static int before_syscall(long number, const long words[ARGUMENTS])
{
    (void)words;
    if (number == SYS_perf_event_open)
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    return 0;
}
