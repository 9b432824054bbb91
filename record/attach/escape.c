#include "record/attach/escape.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#include "format/support/file.h"

enum {
    WATCH_MS = 10,
    /* The events miss a thread's birth and exit, which are much of a short life. */
    MIN_COUNTED_SHARE = 4,
    MAX_PROCESSES_ASKED = 16,
};

#define MIN_JUDGED_NS (500 * NS_PER_US)

/* 0 if it has ended. */
static uint64_t process_cpu_ns(uint32_t pid)
{
    struct timespec time;
    clockid_t clock;

    if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return 0;
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* Indexed by CPU. */
static u64_array read_probes(const descriptor_array *probes)
{
    struct event_reading reading;
    u64_array enabled_ns = {0};

    array_each (probe, probes) {
        while (enabled_ns.count <= probe->cpu)
            array_push(&enabled_ns, 0);
        descriptor_read(probe, &reading);
        enabled_ns.items[probe->cpu] += reading.enabled_ns;
    }
    return enabled_ns;
}

static bool newest_thread_is_runnable(uint32_t pid)
{
    struct buffer status = {0};
    u32_array tids = {0};
    char path[64];

    proc_list_threads(pid, &tids);
    snprintf(path, sizeof path, "/proc/%u/task/%u/status", pid,
             tids.count ? *array_last(&tids) : pid);

    bool runnable =
        read_file_at(AT_FDCWD, path, MIB, &status) && strstr(buffer_string(&status), "\nState:\tR");

    buffer_free(&status);
    array_free(&tids);
    return runnable;
}

/* Waits, and returns the CPU time that the processes used meanwhile. */
static uint64_t let_run(const u32_array *pids)
{
    u64_array before_ns = {0};
    uint64_t ran_ns = 0;

    array_each (pid, pids)
        array_push(&before_ns, process_cpu_ns(*pid));
    poll(NULL, 0, WATCH_MS);
    for (size_t i = 0; i < before_ns.count; i++) {
        uint64_t after_ns = process_cpu_ns(pids->items[i]);

        ran_ns += after_ns - MIN(after_ns, before_ns.items[i]);
    }
    array_free(&before_ns);
    return ran_ns;
}

enum escape_verdict escape_watch(const u32_array *pids, const descriptor_array *probes)
{
    u64_array before_ns = read_probes(probes);
    uint64_t ran_ns = let_run(pids);
    u64_array after_ns = read_probes(probes);
    enum escape_verdict verdict = ESCAPE_NONE_SEEN;

    if (ran_ns < MIN_JUDGED_NS) {
        for (size_t i = 0; !verdict && i < MIN(pids->count, MAX_PROCESSES_ASKED); i++)
            if (newest_thread_is_runnable(pids->items[i]))
                verdict = ESCAPE_UNKNOWN;
    } else {
        array_each (probe, probes)
            if (probe->cpu < MIN(before_ns.count, after_ns.count) &&
                after_ns.items[probe->cpu] <
                    before_ns.items[probe->cpu] + ran_ns / MIN_COUNTED_SHARE)
                verdict = ESCAPE_SEEN;
    }
    array_free(&before_ns);
    array_free(&after_ns);
    return verdict;
}
