/* For LD_PRELOAD: makes syscall() refuse what Linux 4.18 lacks, in the way that it does. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "tests/workloads/syscall_hook.h"

/* Calls from this number on came with Linux 5.1 or later, on every architecture. */
enum { FIRST_NEW_CALL = 424 };

static int is_new(const struct perf_event_attr *attr)
{
    return attr->ksymbol || attr->bpf_event || attr->cgroup || attr->text_poke || attr->build_id ||
           attr->inherit_thread || attr->remove_on_exec ||
           attr->sample_type >= 2 * (unsigned long)PERF_SAMPLE_PHYS_ADDR ||
           attr->read_format >= 2 * (unsigned long)PERF_FORMAT_GROUP;
}

static int before_syscall(long number, const long words[ARGUMENTS])
{
    if (number == SYS_perf_event_open)
        return is_new((void *)words[0]) ? EINVAL : 0;
    return number >= FIRST_NEW_CALL ? ENOSYS : 0;
}
