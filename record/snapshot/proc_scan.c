#include "record/snapshot/proc_scan.h"

#include <pthread.h>

/* For one process. */
#define MAPPINGS_PATIENCE_NS (500 * NS_PER_MS)

struct scan_thread {
    pthread_t id;
    bool is_running;
};

/* Without a thread, a read that may block is still better than none. */
static void start_thread(struct scan_thread *thread, void *(*scan)(void *), void *argument)
{
    thread->is_running = pthread_create(&thread->id, NULL, scan, argument) == 0;
    if (!thread->is_running)
        scan(argument);
}

static bool join_within(struct scan_thread *thread, uint64_t wait_ns)
{
    uint64_t end_ns = clock_ns(CLOCK_REALTIME) + wait_ns;
    struct timespec end = {(time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S)};

    if (thread->is_running)
        thread->is_running = pthread_timedjoin_np(thread->id, NULL, &end) != 0;
    return !thread->is_running;
}

struct mappings_scan {
    _Atomic size_t done;
    ARRAY(struct tape_process) processes;
};

static void *read_mappings(void *argument)
{
    struct mappings_scan *scan = argument;

    array_each (process, &scan->processes) {
        uint32_t pid = process->pid;

        process->pid = 0;
        proc_read_process(pid, PROCESS_MAPPINGS, process, &(struct process_stat){0});
        scan->done++;
    }
    return NULL;
}

void proc_scan_mappings(const u32_array *pids, struct tape_snapshot *readings)
{
    struct mappings_scan *scan = NEW(struct mappings_scan);
    struct scan_thread thread;
    size_t done = 0;

    array_each (pid, pids)
        array_add(&scan->processes)->pid = *pid;
    start_thread(&thread, read_mappings, scan);
    while (!join_within(&thread, MAPPINGS_PATIENCE_NS) && scan->done > done)
        done = scan->done;
    for (size_t i = 0, count = scan->done; i < count; i++)
        array_push(&readings->processes, scan->processes.items[i]);
    /* A thread that is stuck keeps its memory until the program ends. */
    if (thread.is_running)
        return;
    array_free(&scan->processes);
    free(scan);
}

struct table_scan {
    struct scan_thread thread;
    process_stat_array table;
};

static void *read_table(void *table)
{
    process_table_read(table);
    return NULL;
}

struct table_scan *table_scan_start(void)
{
    struct table_scan *scan = NEW(struct table_scan);

    start_thread(&scan->thread, read_table, &scan->table);
    return scan;
}

bool table_scan_finish(struct table_scan *scan, uint64_t wait_ns, process_stat_array *table)
{
    if (!join_within(&scan->thread, wait_ns))
        return false;
    *table = scan->table;
    free(scan);
    return true;
}
