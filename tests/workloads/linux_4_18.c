/* For LD_PRELOAD: makes syscall() refuse what Linux 4.18 lacks, in the way that it does. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

/* Calls from this number on came with Linux 5.1 or later, on every architecture. */
enum { FIRST_NEW_CALL = 424, ARGUMENTS = 6 };

static int is_new(const struct perf_event_attr *attr)
{
    return attr->ksymbol || attr->bpf_event || attr->cgroup || attr->text_poke || attr->build_id ||
           attr->inherit_thread || attr->remove_on_exec ||
           attr->sample_type >= 2 * (unsigned long)PERF_SAMPLE_PHYS_ADDR ||
           attr->read_format >= 2 * (unsigned long)PERF_FORMAT_GROUP;
}

long syscall(long number, ...);

long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[ARGUMENTS];
    va_list arguments;

    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number >= FIRST_NEW_CALL || (number == SYS_perf_event_open && is_new((void *)words[0]))) {
        errno = number == SYS_perf_event_open ? EINVAL : ENOSYS;
        return -1;
    }
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
