#include "record/host/perf_open.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_event_open(const struct perf_event_attr *attr, int pid, int cpu, unsigned long flags)
{
    /* The kernel writes to it when it is of a size that it does not know. */
    struct perf_event_attr copy = *attr;

    return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr dummy_event(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

int try_event(const struct perf_event_attr *attr, int pid, int cpu)
{
    int fd = perf_event_open(attr, pid, cpu, 0);

    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}
