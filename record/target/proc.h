/* Processes as /proc shows them. Any may end at any moment, so failing to read one is normal. */
#pragma once

#include "format/support/units.h"
#include "format/tape.h"

/* /proc gives times in steps of this. */
#define PROC_TICK_NS (10 * NS_PER_MS)

/* Pids are below this on every kernel. */
enum { PID_LIMIT = 4 << 20 };

struct cpu_time {
    uint64_t user_ns, system_ns;
};

/* Never below 0. */
static inline struct cpu_time cpu_time_minus(struct cpu_time a, struct cpu_time b)
{
    return (struct cpu_time){a.user_ns - MIN(a.user_ns, b.user_ns),
                             a.system_ns - MIN(a.system_ns, b.system_ns)};
}

/* Of all CPUs since boot, without idle time. */
bool proc_read_busy_time(struct cpu_time *time);

struct process_stat {
    uint32_t pid, parent_pid;
    uint64_t start_ticks; /* with the pid, this tells it from every other process */
    uint64_t started_ns;  /* on the tape's clock, up to a tick early; 0 if before its 0 */
    uint64_t read_ns;
    bool kernel_thread;
    bool main_thread_exited;
    bool ended;               /* all its threads have exited */
    struct cpu_time own;      /* with its threads that have exited */
    struct cpu_time children; /* those that it has waited for, and theirs */
};

bool proc_read_stat(uint32_t pid, struct process_stat *stat);

/* Appends every process, in order of pid. */
void proc_list_processes(u32_array *pids);
/* Appends a process's threads. One that starts or ends meanwhile may hide others. */
void proc_list_threads(uint32_t pid, u32_array *tids);

/* The number that follows `key`, such as "Tgid:", in a task's status file. */
bool proc_read_status_number(uint32_t pid, const char *key, int base, uint64_t *number);

enum process_parts {
    PROCESS_IDENTITY = 1 << 0, /* name, executable, arguments, inner pid and cgroup */
    PROCESS_THREADS = 1 << 1,
    PROCESS_MAPPINGS = 1 << 2,
    PROCESS_WHOLE = PROCESS_IDENTITY | PROCESS_THREADS | PROCESS_MAPPINGS,
};

/*
 * Fills the zeroed `process`, for wire_free(); or leaves it zeroed if there is no such process. All
 * of it is of one process even if the pid is used again, and `stat` says which. What
 * the caller may not see stays empty. It can block for as long as the process's memory does.
 */
bool proc_read_process(uint32_t pid, enum process_parts parts, struct tape_process *process,
                       struct process_stat *stat);

/* Whether the caller lacks the permission to read them. */
bool proc_hides_mappings(uint32_t pid);
