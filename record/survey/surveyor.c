#include "record/survey/surveyor.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "format/support/file.h"
#include "record/survey/build_ids.h"
#include "record/survey/family.h"

enum {
    MAX_NEWCOMERS = 4096,
    ENTRIES_PER_WAKE = 64,
    /* A process that vanishes takes its last interval with it: at most this part of the whole. */
    READINGS_PER_RUN = 32,
    /* Each kind of work rests for this many times the CPU time that it took. */
    CPU_TIME_REST = 1000,
    GAP_SNAPSHOT_REST = 20,
    EXEC_REST = 500,
};

/* For the arguments of processes that live too briefly to be looked at otherwise. */
#define EXEC_ALLOWANCE_NS (100 * NS_PER_MS)

struct requests {
    newcomer_array newcomers;
    uint64_t snapshots;
    bool due, after_gap, last, quit;
};

struct surveyor {
    pthread_t thread;
    int event_fd;

    /* The thread's own. */
    enum target_kind kind;
    struct cgroup cgroup;
    struct family family;
    struct build_id_cache *build_ids; /* NULL if none are wanted */
    struct cpu_time baseline;
    bool stopped_counting;
    uint64_t newcomers_cost_ns;
    uint64_t start_ns, window_ns, next_reading_ns, next_gap_snapshot_ns;

    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct requests requests;
    struct tape_snapshot outbox;
    struct survey_status status;
    bool busy, abandoned;
};

static bool of_processes(const struct surveyor *surveyor)
{
    return surveyor->kind == TARGET_COMMAND || surveyor->kind == TARGET_PIDS;
}

static bool read_stat(const void *context UNUSED, uint32_t pid, struct process_stat *stat)
{
    return proc_read_stat(pid, stat);
}

static bool read_cpu_time(struct surveyor *surveyor, struct cpu_time *time)
{
    if (surveyor->kind == TARGET_SYSTEM)
        return proc_read_busy_time(time);
    if (surveyor->kind == TARGET_CGROUP)
        return cgroup_read_cpu_time(&surveyor->cgroup, time);
    family_update(&surveyor->family, read_stat, NULL);
    *time = surveyor->family.charged;
    return true;
}

static void update_cpu_time(struct surveyor *surveyor, bool last)
{
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct cpu_time time;

    if (surveyor->stopped_counting)
        return;

    bool known = read_cpu_time(surveyor, &time);
    uint64_t span_ns = MIN(now_ns() - surveyor->start_ns, surveyor->window_ns);
    uint64_t rest_ns = MIN(span_ns / READINGS_PER_RUN, NS_PER_S);

    cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
    surveyor->next_reading_ns = now_ns() + MAX(MAX(rest_ns, PROC_TICK_NS), cost_ns * CPU_TIME_REST);
    surveyor->stopped_counting = last;
    pthread_mutex_lock(&surveyor->lock);
    if (known) {
        surveyor->status.has_cpu_time = true;
        surveyor->status.cpu_time = cpu_time_minus(time, surveyor->baseline);
    }
    surveyor->status.cpu_time_is_final = last;
    pthread_mutex_unlock(&surveyor->lock);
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

static void post_process(struct surveyor *surveyor, struct tape_process *process)
{
    if (surveyor->build_ids)
        build_ids_fill(surveyor->build_ids, process);
    pthread_mutex_lock(&surveyor->lock);
    array_push(&surveyor->outbox.processes, *process);
    if (surveyor->outbox.processes.count % ENTRIES_PER_WAKE == 0)
        eventfd_write(surveyor->event_fd, 1);
    pthread_mutex_unlock(&surveyor->lock);
}

/* Appends the cgroup's processes to `pids`, if that is not NULL. */
static void post_cgroups(struct surveyor *surveyor, u32_array *pids)
{
    struct tape_snapshot ids = {0};

    cgroup_list(&surveyor->cgroup, pids, &ids);
    pthread_mutex_lock(&surveyor->lock);
    move_entries(&ids, &surveyor->outbox);
    pthread_mutex_unlock(&surveyor->lock);
}

static bool is_of_target(struct surveyor *surveyor, const struct newcomer *newcomer,
                         const struct process_stat *stat)
{
    if (stat->started_ns > newcomer->seen_ns)
        return false;
    if (!of_processes(surveyor) || family_adopt_descendant(&surveyor->family, stat))
        return true;
    if (newcomer->outlived_tick)
        family_add(&surveyor->family, stat, 1);
    return newcomer->outlived_tick;
}

static void look_at_newcomers(struct surveyor *surveyor, newcomer_array *newcomers)
{
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool can_afford_execs = surveyor->newcomers_cost_ns <
                            EXEC_ALLOWANCE_NS + (now_ns() - surveyor->start_ns) / EXEC_REST;
    bool any_moved_in = false;

    array_each (newcomer, newcomers) {
        if (newcomer->did_exec && !can_afford_execs)
            continue;

        enum process_parts parts =
            newcomer->moved_in ? PROCESS_THREADS | PROCESS_MAPPINGS : PROCESS_IDENTITY;
        struct tape_process process = {0};
        struct process_stat stat;

        if (proc_read_process(newcomer->pid, parts, &process, &stat) &&
            is_of_target(surveyor, newcomer, &stat) && !stat.ended)
            post_process(surveyor, &process);
        else
            wire_free(&tape_process_schema, &process);
        any_moved_in |= newcomer->moved_in;
    }
    surveyor->newcomers_cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    array_free(newcomers);
    if (any_moved_in) {
        post_cgroups(surveyor, NULL);
        eventfd_write(surveyor->event_fd, 1);
    }
}

static void snapshot_process(struct surveyor *surveyor, uint32_t pid)
{
    struct tape_process process = {0};
    struct process_stat stat;

    if (!proc_read_process(pid, PROCESS_THREADS | PROCESS_MAPPINGS, &process, &stat))
        return;
    if (stat.ended || (of_processes(surveyor) && !family_has(&surveyor->family, &stat))) {
        wire_free(&tape_process_schema, &process);
        return;
    }
    if (!process.mappings.count && proc_hides_mappings(pid)) {
        pthread_mutex_lock(&surveyor->lock);
        surveyor->status.hidden_pid = pid;
        pthread_mutex_unlock(&surveyor->lock);
    }
    post_process(surveyor, &process);
}

static void take_snapshot(struct surveyor *surveyor, const struct requests *requests)
{
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    u32_array pids = {0};

    post_cgroups(surveyor, surveyor->kind == TARGET_CGROUP ? &pids : NULL);
    if (surveyor->kind == TARGET_SYSTEM)
        proc_list_processes(&pids);
    array_each (member, &surveyor->family.members)
        array_push(&pids, member->stat.pid);
    array_each (pid, &pids) {
        pthread_mutex_lock(&surveyor->lock);

        bool stopping = surveyor->requests.last, quit = surveyor->requests.quit;

        pthread_mutex_unlock(&surveyor->lock);
        if (quit)
            break;
        if (stopping)
            update_cpu_time(surveyor, true);
        snapshot_process(surveyor, *pid);
    }
    array_free(&pids);
    /* A segment may end with this snapshot, and its CPU time with it. */
    update_cpu_time(surveyor, false);
    cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
    if (requests->after_gap)
        surveyor->next_gap_snapshot_ns = now_ns() + cost_ns * GAP_SNAPSHOT_REST;
    pthread_mutex_lock(&surveyor->lock);
    surveyor->status.snapshots_done = requests->snapshots;
    pthread_mutex_unlock(&surveyor->lock);
    eventfd_write(surveyor->event_fd, 1);
}

/* With the lock held. Returns the work that is due, and leaves a snapshot that must wait. */
static struct requests wait_for_work(struct surveyor *surveyor)
{
    for (struct requests *requests = &surveyor->requests;;) {
        uint64_t time_ns = now_ns();
        uint64_t wake_ns =
            surveyor->stopped_counting ? time_ns + NS_PER_S : surveyor->next_reading_ns;

        requests->due |= requests->after_gap && time_ns >= surveyor->next_gap_snapshot_ns;
        if (requests->quit || requests->due || requests->newcomers.count || time_ns >= wake_ns) {
            struct requests work = *requests;

            requests->newcomers = (newcomer_array){0};
            requests->after_gap &= !requests->due;
            requests->due = false;
            return work;
        }
        if (requests->after_gap)
            wake_ns = MIN(wake_ns, surveyor->next_gap_snapshot_ns);
        pthread_cond_timedwait(
            &surveyor->wake, &surveyor->lock,
            &(struct timespec){(time_t)(wake_ns / NS_PER_S), (long)(wake_ns % NS_PER_S)});
    }
}

static void destroy(struct surveyor *surveyor)
{
    cgroup_close(&surveyor->cgroup);
    family_free(&surveyor->family);
    build_id_cache_free(surveyor->build_ids);
    array_free(&surveyor->requests.newcomers);
    wire_free(&tape_snapshot_schema, &surveyor->outbox);
    close_fd(&surveyor->event_fd);
    pthread_cond_destroy(&surveyor->wake);
    pthread_mutex_destroy(&surveyor->lock);
    free(surveyor);
}

static void do_work(struct surveyor *surveyor, struct requests *work)
{
    if (work->newcomers.count)
        look_at_newcomers(surveyor, &work->newcomers);
    if (work->due && work->after_gap && of_processes(surveyor))
        family_adopt_all(&surveyor->family);
    if (work->last || now_ns() >= surveyor->next_reading_ns)
        update_cpu_time(surveyor, work->last);
    if (work->due)
        take_snapshot(surveyor, work);
}

static void *survey(void *argument)
{
    struct surveyor *surveyor = argument;
    struct requests work;

    pthread_setname_np(pthread_self(), "rec-surveyor");
    pthread_mutex_lock(&surveyor->lock);
    while (!(work = wait_for_work(surveyor)).quit) {
        surveyor->busy = true;
        pthread_mutex_unlock(&surveyor->lock);
        do_work(surveyor, &work);
        pthread_mutex_lock(&surveyor->lock);
        surveyor->busy = false;
    }

    bool abandoned = surveyor->abandoned;

    pthread_mutex_unlock(&surveyor->lock);
    array_free(&work.newcomers);
    if (abandoned)
        destroy(surveyor);
    return NULL;
}

struct surveyor *surveyor_start(const struct target *target, const process_stat_array *members,
                                struct survey_settings settings, struct error *err)
{
    struct surveyor *surveyor = NEW(struct surveyor);
    pthread_condattr_t monotonic;

    surveyor->kind = target->kind;
    surveyor->window_ns = settings.window_ns ? settings.window_ns : UINT64_MAX;
    surveyor->event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

    int code = surveyor->event_fd < 0 ? errno : 0;

    surveyor->build_ids = settings.with_build_ids ? build_id_cache_new() : NULL;
    cgroup_copy(&target->cgroup, &surveyor->cgroup);
    pthread_mutex_init(&surveyor->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&surveyor->wake, &monotonic);
    family_add(&surveyor->family, members->items, members->count);
    surveyor->stopped_counting = !read_cpu_time(surveyor, &surveyor->baseline);
    surveyor->start_ns = now_ns();
    surveyor->next_reading_ns = surveyor->start_ns + PROC_TICK_NS;
    code = code ? code : pthread_create(&surveyor->thread, NULL, survey, surveyor);
    if (!code)
        return surveyor;
    destroy(surveyor);
    error_set(err, code, false, "cannot start a thread");
    return NULL;
}

void surveyor_free(struct surveyor *surveyor)
{
    if (!surveyor)
        return;

    pthread_t thread = surveyor->thread;

    pthread_mutex_lock(&surveyor->lock);

    bool abandoned = surveyor->abandoned = surveyor->busy;

    surveyor->requests.quit = true;
    pthread_cond_signal(&surveyor->wake);
    pthread_mutex_unlock(&surveyor->lock);
    if (abandoned) {
        pthread_detach(thread);
    } else {
        pthread_join(thread, NULL);
        destroy(surveyor);
    }
}

int surveyor_event_fd(const struct surveyor *surveyor)
{
    return surveyor->event_fd;
}

void surveyor_look_at(struct surveyor *surveyor, newcomer_array *newcomers)
{
    if (!newcomers->count)
        return;
    pthread_mutex_lock(&surveyor->lock);
    array_each (newcomer, newcomers)
        if (surveyor->requests.newcomers.count < MAX_NEWCOMERS)
            array_push(&surveyor->requests.newcomers, *newcomer);
    pthread_cond_signal(&surveyor->wake);
    pthread_mutex_unlock(&surveyor->lock);
    newcomers->count = 0;
}

uint64_t surveyor_ask_for_snapshot(struct surveyor *surveyor, enum snapshot_cause cause)
{
    struct requests *requests = &surveyor->requests;

    pthread_mutex_lock(&surveyor->lock);
    requests->due |= cause != SNAPSHOT_AFTER_GAP;
    requests->after_gap |= cause == SNAPSHOT_AFTER_GAP;
    requests->last |= cause == SNAPSHOT_LAST;

    uint64_t number = ++requests->snapshots;

    pthread_cond_signal(&surveyor->wake);
    pthread_mutex_unlock(&surveyor->lock);
    return number;
}

struct survey_status surveyor_take(struct surveyor *surveyor, struct tape_snapshot *entries)
{
    pthread_mutex_lock(&surveyor->lock);

    struct survey_status status = surveyor->status;

    move_entries(&surveyor->outbox, entries);
    pthread_mutex_unlock(&surveyor->lock);
    return status;
}
