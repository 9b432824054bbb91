/*
 * For LD_PRELOAD: on each CPU, the first events that are opened on threads of process $LATE_FOR,
 * other than its main one, come too late: they wait until the thread has ended.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

#include "tests/workloads/syscall_hook.h"

enum { LATE_OPENS = 40 };

static int before_syscall(long number, const long words[ARGUMENTS])
{
    static unsigned opens[CPU_SETSIZE];
    const char *process = getenv("LATE_FOR");
    int tid = (int)words[1], cpu = (int)words[2];

    if (number != SYS_perf_event_open || !process || tid <= 0 || cpu < 0 || cpu >= CPU_SETSIZE)
        return 0;

    int pid = (int)strtol(process, NULL, 10);

    if (tid != pid && opens[cpu]++ < LATE_OPENS)
        while (syscall(SYS_tgkill, pid, tid, 0) == 0)
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    return 0;
}
