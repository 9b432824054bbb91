#include "record/snapshot/snapshotter.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "format/program_words.h"
#include "format/support/file.h"
#include "record/snapshot/family.h"
#include "record/snapshot/shown_files.h"

enum {
    MAX_DUE_READS = 4096,
    ENTRIES_PER_WAKE = 64,
    /* A process that vanishes takes its last interval with it: at most this part of the whole. */
    READINGS_PER_RUN = 32,
    /* Each kind of work rests for this many times the CPU time that it took. */
    CPU_TIME_REST = 1000,
    GAP_SNAPSHOT_REST = 20,
    EXEC_REST = 500,
    SAMPLED_REST = 2000,
};

/* CPU time that the last two may take before they first rest, so that short runs are served. */
#define EXEC_ALLOWANCE_NS (100 * NS_PER_MS)
#define SAMPLED_ALLOWANCE_NS (20 * NS_PER_MS)

struct requests {
    due_reads reads;
    uint64_t snapshots;
    bool due, after_gap, last, quit;
};

struct snapshotter {
    pthread_t thread;
    int event_fd;

    /* The thread's own. */
    enum target_kind kind;
    bool whole_arguments;
    struct cgroup cgroup;
    struct family family;
    struct cpu_time baseline;
    bool stopped_counting;
    struct shown_files shown_files;
    uint64_t cost_ns[READ_SAMPLED + 1]; /* of single reads so far, by their cause */
    uint64_t start_ns, window_ns, next_reading_ns, next_gap_snapshot_ns;

    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct requests requests;
    struct tape_snapshot outbox;
    struct snapshot_status status;
    bool busy, abandoned;
};

static bool of_processes(const struct snapshotter *snapshotter)
{
    return snapshotter->kind == TARGET_COMMAND || snapshotter->kind == TARGET_PIDS;
}

static bool read_stat(const void *context UNUSED, uint32_t pid, struct process_stat *stat)
{
    return proc_read_stat(pid, stat);
}

static bool read_cpu_time(struct snapshotter *snapshotter, struct cpu_time *time)
{
    if (snapshotter->kind == TARGET_SYSTEM)
        return proc_read_busy_time(time);
    if (snapshotter->kind == TARGET_CGROUP)
        return cgroup_read_cpu_time(&snapshotter->cgroup, time);
    family_update(&snapshotter->family, read_stat, NULL);
    *time = snapshotter->family.charged;
    return true;
}

static void update_cpu_time(struct snapshotter *snapshotter, bool last)
{
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct cpu_time time;

    if (snapshotter->stopped_counting)
        return;

    bool known = read_cpu_time(snapshotter, &time);
    uint64_t span_ns = MIN(now_ns() - snapshotter->start_ns, snapshotter->window_ns);
    uint64_t rest_ns = MIN(span_ns / READINGS_PER_RUN, NS_PER_S);

    cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
    snapshotter->next_reading_ns =
        now_ns() + MAX(MAX(rest_ns, PROC_TICK_NS), cost_ns * CPU_TIME_REST);
    snapshotter->stopped_counting = last;
    pthread_mutex_lock(&snapshotter->lock);
    if (known) {
        snapshotter->status.has_cpu_time = true;
        snapshotter->status.cpu_time = cpu_time_minus(time, snapshotter->baseline);
    }
    snapshotter->status.cpu_time_is_final = last;
    pthread_mutex_unlock(&snapshotter->lock);
}

static void move_entries(struct tape_snapshot *from, struct tape_snapshot *to)
{
    array_each (process, &from->processes)
        array_push(&to->processes, *process);
    array_each (cgroup, &from->cgroups)
        array_push(&to->cgroups, *cgroup);
    array_free(&from->processes);
    array_free(&from->cgroups);
}

static void post_process(struct snapshotter *snapshotter, struct tape_process *process)
{
    shown_files_replace(&snapshotter->shown_files, process);
    if (!snapshotter->whole_arguments)
        program_words_of_process(process);
    pthread_mutex_lock(&snapshotter->lock);
    array_push(&snapshotter->outbox.processes, *process);
    if (snapshotter->outbox.processes.count % ENTRIES_PER_WAKE == 0)
        eventfd_write(snapshotter->event_fd, 1);
    pthread_mutex_unlock(&snapshotter->lock);
}

/* Appends the cgroup's processes to `pids`, if that is not NULL. */
static void post_cgroups(struct snapshotter *snapshotter, u32_array *pids)
{
    struct tape_snapshot ids = {0};

    cgroup_list(&snapshotter->cgroup, pids, &ids);
    pthread_mutex_lock(&snapshotter->lock);
    move_entries(&ids, &snapshotter->outbox);
    pthread_mutex_unlock(&snapshotter->lock);
}

static bool is_of_target(struct snapshotter *snapshotter, const struct due_read *due,
                         const struct process_stat *stat)
{
    if (stat->started_ns > due->seen_ns)
        return false;
    if (!of_processes(snapshotter) || family_adopt_descendant(&snapshotter->family, stat))
        return true;
    if (due->outlived_tick)
        family_add(&snapshotter->family, stat, 1);
    return due->outlived_tick;
}

/* With `due` NULL, for a snapshot. */
static void read_process(struct snapshotter *snapshotter, uint32_t pid, enum process_parts parts,
                         const struct due_read *due)
{
    struct tape_process process = {0};
    struct process_stat stat;
    bool wanted = proc_read_process(pid, parts, &process, &stat) &&
                  (due ? is_of_target(snapshotter, due, &stat)
                       : !of_processes(snapshotter) || family_has(&snapshotter->family, &stat));

    if (!wanted || stat.ended) {
        wire_free(&tape_process_schema, &process);
        return;
    }
    if (!due && !process.mappings.count && proc_hides_mappings(pid)) {
        pthread_mutex_lock(&snapshotter->lock);
        snapshotter->status.hidden_pid = pid;
        pthread_mutex_unlock(&snapshotter->lock);
    }
    post_process(snapshotter, &process);
}

static bool has_new_code(struct snapshotter *snapshotter, uint32_t pid)
{
    struct tape_process process = {0};
    struct process_stat stat;
    bool is_new = proc_read_process(pid, PROCESS_MAPPINGS, &process, &stat) &&
                  process.mappings.count &&
                  !shown_files_confirm(&snapshotter->shown_files, &process);

    wire_free(&tape_process_schema, &process);
    return is_new;
}

static void read_due_processes(struct snapshotter *snapshotter, due_reads *reads)
{
    uint64_t *cost_ns = snapshotter->cost_ns, elapsed_ns = now_ns() - snapshotter->start_ns;
    /* Decided for all at once, or the same processes would always come too late. */
    bool affords_execs = cost_ns[READ_EXEC] < EXEC_ALLOWANCE_NS + elapsed_ns / EXEC_REST;
    bool affords_sampled = cost_ns[READ_SAMPLED] < SAMPLED_ALLOWANCE_NS + elapsed_ns / SAMPLED_REST;
    bool any_moved_in = false;

    array_each (due, reads) {
        if ((due->cause == READ_EXEC && !affords_execs) ||
            (due->cause == READ_SAMPLED && !affords_sampled))
            continue;

        uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

        if (due->cause == READ_CHILD || due->cause == READ_EXEC)
            read_process(snapshotter, due->pid, PROCESS_IDENTITY, due);
        else if (due->cause == READ_MOVED_IN)
            read_process(snapshotter, due->pid, PROCESS_WHOLE, due);
        else if (has_new_code(snapshotter, due->pid))
            read_process(snapshotter, due->pid, PROCESS_IDENTITY | PROCESS_MAPPINGS, due);
        cost_ns[due->cause] += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
        any_moved_in |= due->cause == READ_MOVED_IN;
    }
    array_free(reads);
    if (any_moved_in) {
        post_cgroups(snapshotter, NULL);
        eventfd_write(snapshotter->event_fd, 1);
    }
}

static void take_snapshot(struct snapshotter *snapshotter, const struct requests *requests)
{
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    u32_array pids = {0};

    post_cgroups(snapshotter, snapshotter->kind == TARGET_CGROUP ? &pids : NULL);
    if (snapshotter->kind == TARGET_SYSTEM)
        proc_list_processes(&pids);
    array_each (member, &snapshotter->family.members)
        array_push(&pids, member->stat.pid);
    array_each (pid, &pids) {
        pthread_mutex_lock(&snapshotter->lock);

        bool stopping = snapshotter->requests.last, quit = snapshotter->requests.quit;

        pthread_mutex_unlock(&snapshotter->lock);
        if (quit)
            break;
        if (stopping)
            update_cpu_time(snapshotter, true);
        read_process(snapshotter, *pid, PROCESS_WHOLE, NULL);
    }
    array_free(&pids);
    /* A segment may end with this snapshot, and its CPU time with it. */
    update_cpu_time(snapshotter, false);
    cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
    if (requests->after_gap)
        snapshotter->next_gap_snapshot_ns = now_ns() + cost_ns * GAP_SNAPSHOT_REST;
    pthread_mutex_lock(&snapshotter->lock);
    snapshotter->status.done = requests->snapshots;
    pthread_mutex_unlock(&snapshotter->lock);
    eventfd_write(snapshotter->event_fd, 1);
}

/* With the lock held. Returns the work that is due, and leaves a snapshot that must wait. */
static struct requests wait_for_work(struct snapshotter *snapshotter)
{
    for (struct requests *requests = &snapshotter->requests;;) {
        uint64_t time_ns = now_ns();
        uint64_t wake_ns =
            snapshotter->stopped_counting ? time_ns + NS_PER_S : snapshotter->next_reading_ns;

        requests->due |= requests->after_gap && time_ns >= snapshotter->next_gap_snapshot_ns;
        if (requests->quit || requests->due || requests->reads.count || time_ns >= wake_ns) {
            struct requests work = *requests;

            requests->reads = (due_reads){0};
            requests->after_gap &= !requests->due;
            requests->due = false;
            return work;
        }
        if (requests->after_gap)
            wake_ns = MIN(wake_ns, snapshotter->next_gap_snapshot_ns);
        pthread_cond_timedwait(
            &snapshotter->wake, &snapshotter->lock,
            &(struct timespec){(time_t)(wake_ns / NS_PER_S), (long)(wake_ns % NS_PER_S)});
    }
}

static void destroy(struct snapshotter *snapshotter)
{
    cgroup_close(&snapshotter->cgroup);
    family_free(&snapshotter->family);
    array_free(&snapshotter->requests.reads);
    wire_free(&tape_snapshot_schema, &snapshotter->outbox);
    close_fd(&snapshotter->event_fd);
    pthread_cond_destroy(&snapshotter->wake);
    pthread_mutex_destroy(&snapshotter->lock);
    free(snapshotter);
}

static void do_work(struct snapshotter *snapshotter, struct requests *work)
{
    if (work->reads.count)
        read_due_processes(snapshotter, &work->reads);
    if (work->due && work->after_gap && of_processes(snapshotter))
        family_adopt_all(&snapshotter->family);
    if (work->last || now_ns() >= snapshotter->next_reading_ns)
        update_cpu_time(snapshotter, work->last);
    if (work->due)
        take_snapshot(snapshotter, work);
}

static void *run(void *argument)
{
    struct snapshotter *snapshotter = argument;
    struct requests work;

    pthread_setname_np(pthread_self(), "rec-snapshot");
    pthread_mutex_lock(&snapshotter->lock);
    while (!(work = wait_for_work(snapshotter)).quit) {
        snapshotter->busy = true;
        pthread_mutex_unlock(&snapshotter->lock);
        do_work(snapshotter, &work);
        pthread_mutex_lock(&snapshotter->lock);
        snapshotter->busy = false;
    }

    bool abandoned = snapshotter->abandoned;

    pthread_mutex_unlock(&snapshotter->lock);
    array_free(&work.reads);
    if (abandoned)
        destroy(snapshotter);
    return NULL;
}

struct snapshotter *snapshotter_start(const struct target *target,
                                      const process_stat_array *members,
                                      struct snapshot_settings settings, struct error *err)
{
    struct snapshotter *snapshotter = NEW(struct snapshotter);
    pthread_condattr_t monotonic;

    snapshotter->kind = target->kind;
    snapshotter->whole_arguments = target->whole_arguments;
    snapshotter->window_ns = settings.window_ns ? settings.window_ns : UINT64_MAX;
    snapshotter->event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    int code = snapshotter->event_fd < 0 ? errno : 0;

    cgroup_copy(&target->cgroup, &snapshotter->cgroup);
    pthread_mutex_init(&snapshotter->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&snapshotter->wake, &monotonic);
    family_add(&snapshotter->family, members->items, members->count);
    snapshotter->stopped_counting = !read_cpu_time(snapshotter, &snapshotter->baseline);
    snapshotter->start_ns = now_ns();
    snapshotter->next_reading_ns = snapshotter->start_ns + PROC_TICK_NS;
    code = code ? code : pthread_create(&snapshotter->thread, NULL, run, snapshotter);
    if (!code)
        return snapshotter;
    destroy(snapshotter);
    error_set(err, code, false, "cannot start a thread");
    return NULL;
}

void snapshotter_free(struct snapshotter *snapshotter)
{
    if (!snapshotter)
        return;

    pthread_t thread = snapshotter->thread;

    pthread_mutex_lock(&snapshotter->lock);

    bool abandoned = snapshotter->abandoned = snapshotter->busy;

    snapshotter->requests.quit = true;
    pthread_cond_signal(&snapshotter->wake);
    pthread_mutex_unlock(&snapshotter->lock);
    if (abandoned) {
        pthread_detach(thread);
    } else {
        pthread_join(thread, NULL);
        destroy(snapshotter);
    }
}

int snapshotter_event_fd(const struct snapshotter *snapshotter)
{
    return snapshotter->event_fd;
}

void snapshotter_read(struct snapshotter *snapshotter, due_reads *reads)
{
    if (!reads->count)
        return;
    pthread_mutex_lock(&snapshotter->lock);
    array_each (due, reads)
        if (snapshotter->requests.reads.count < MAX_DUE_READS)
            array_push(&snapshotter->requests.reads, *due);
    pthread_cond_signal(&snapshotter->wake);
    pthread_mutex_unlock(&snapshotter->lock);
    reads->count = 0;
}

uint64_t snapshotter_ask_for_snapshot(struct snapshotter *snapshotter, enum snapshot_cause cause)
{
    struct requests *requests = &snapshotter->requests;

    pthread_mutex_lock(&snapshotter->lock);
    requests->due |= cause != SNAPSHOT_AFTER_GAP;
    requests->after_gap |= cause == SNAPSHOT_AFTER_GAP;
    requests->last |= cause == SNAPSHOT_LAST;

    uint64_t number = ++requests->snapshots;

    pthread_cond_signal(&snapshotter->wake);
    pthread_mutex_unlock(&snapshotter->lock);
    return number;
}

struct snapshot_status snapshotter_take(struct snapshotter *snapshotter,
                                        struct tape_snapshot *entries)
{
    pthread_mutex_lock(&snapshotter->lock);

    struct snapshot_status status = snapshotter->status;

    move_entries(&snapshotter->outbox, entries);
    pthread_mutex_unlock(&snapshotter->lock);
    return status;
}
