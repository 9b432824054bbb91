#include "record/pump/pid_filter.h"

#include "format/support/hash.h"
#include "record/target/pid_set.h"

struct change {
    uint64_t time_ns;
    uint32_t pid;
    uint32_t parent_pid; /* whose standing it takes; 0 if `member` is given */
    uint32_t previous;   /* 1 + the index of the pid's change before this one, or 0 */
    bool member;
};

struct pid_filter {
    struct pid_set settled;       /* the members before any of `changes` */
    ARRAY(struct change) changes; /* in time order once judged */
    struct id_map latest;         /* pid to 1 + the index of its last judged change */
    bool unjudged;
    uint64_t horizon_ns; /* of the latest change that an earlier round knew */
    uint32_t awaited_pid;
};

struct pid_filter *pid_filter_new(void)
{
    return NEW(struct pid_filter);
}

void pid_filter_free(struct pid_filter *filter)
{
    if (!filter)
        return;
    array_free(&filter->changes);
    id_map_free(&filter->latest);
    free(filter);
}

void pid_filter_add(struct pid_filter *filter, uint32_t pid)
{
    pid_set_put(&filter->settled, pid, true);
}

void pid_filter_await_exec(struct pid_filter *filter, uint32_t pid)
{
    filter->awaited_pid = pid;
}

static void add_change(struct pid_filter *filter, struct change change)
{
    /* Pid 0 is every task that has no pid in the recorder's namespace. */
    if (!change.pid || change.pid >= PID_LIMIT)
        return;
    array_push(&filter->changes, change);
    filter->unjudged = true;
}

void pid_filter_note_fork(struct pid_filter *filter, uint32_t pid, uint32_t parent_pid,
                          uint64_t time_ns)
{
    if (pid != parent_pid)
        add_change(filter, (struct change){time_ns, pid, parent_pid});
}

void pid_filter_note_exec(struct pid_filter *filter, uint32_t pid, uint64_t time_ns)
{
    if (pid != filter->awaited_pid)
        return;
    add_change(filter, (struct change){time_ns, pid, .member = true});
    filter->awaited_pid = 0;
}

bool pid_filter_admits(const struct pid_filter *filter, uint32_t pid, uint64_t time_ns)
{
    for (uint32_t link = id_map_get(&filter->latest, pid, 0); link;) {
        const struct change *change = &filter->changes.items[link - 1];

        if (change->time_ns <= time_ns)
            return change->member;
        link = change->previous;
    }
    return pid_set_has(&filter->settled, pid);
}

static int compare_changes(const void *a, const void *b)
{
    return COMPARE(((const struct change *)a)->time_ns, ((const struct change *)b)->time_ns);
}

/* All over again: a FORK that was missing may change the verdict on any later one. */
void pid_filter_judge(struct pid_filter *filter)
{
    if (!filter->unjudged)
        return;
    array_sort(&filter->changes, compare_changes);
    id_map_free(&filter->latest);
    for (uint32_t i = 0; i < filter->changes.count; i++) {
        struct change *change = &filter->changes.items[i];

        if (change->parent_pid)
            change->member = pid_filter_admits(filter, change->parent_pid, change->time_ns);
        change->previous = id_map_get(&filter->latest, change->pid, 0);
        id_map_set(&filter->latest, change->pid, 0, i + 1);
    }
    filter->unjudged = false;
}

static uint64_t surely_alive_from_ns(const struct process_stat *process)
{
    return MIN(process->started_ns + PROC_TICK_NS, process->read_ns);
}

struct doubt {
    const struct pid_filter *filter;
    uint64_t from_ns;
};

/*
 * A process that /proc dates to the very tick in which the doubt began may be on either side of it,
 * and counts only through its parent.
 */
static bool was_member_throughout(const void *context, const struct process_stat *process)
{
    const struct doubt *doubt = context;

    return process->pid == doubt->filter->awaited_pid ||
           (surely_alive_from_ns(process) <= doubt->from_ns &&
            pid_filter_admits(doubt->filter, process->pid, doubt->from_ns));
}

/* Fills the empty `pids` with the members at that time, each once. */
static void list_members(const struct pid_filter *filter, uint64_t time_ns, u32_array *pids)
{
    struct pid_set *members = NEW(struct pid_set);

    pid_set_list(&filter->settled, pids);
    array_each (change, &filter->changes)
        array_push(pids, change->pid);
    array_each (pid, pids)
        pid_set_put(members, *pid, pid_filter_admits(filter, *pid, time_ns));
    pids->count = 0;
    pid_set_list(members, pids);
    free(members);
}

void pid_filter_doubt(struct pid_filter *filter, uint64_t from_ns, process_stat_array *table)
{
    /* A nanosecond early, so that it sorts before the changes that readmit. */
    uint64_t expelled_ns = from_ns - 1;
    u32_array suspects = {0};

    pid_filter_judge(filter);
    process_table_keep_families(table, was_member_throughout, &(struct doubt){filter, from_ns});
    list_members(filter, expelled_ns, &suspects);
    filter->changes.count =
        first_index_where(i, filter->changes.count, filter->changes.items[i].time_ns > expelled_ns);
    array_each (pid, &suspects)
        add_change(filter, (struct change){expelled_ns, *pid, .member = false});
    array_each (process, table) {
        uint64_t time_ns = MAX(from_ns, surely_alive_from_ns(process));

        add_change(filter, (struct change){time_ns, process->pid, .member = true});
    }
    filter->awaited_pid = 0;
    filter->unjudged = true;
    pid_filter_judge(filter);
    array_free(&suspects);
}

/*
 * A FORK that the round before knew was written before this round noted its heads. So were its
 * ancestors' FORKs, and all records of its pid's earlier owners; and those are now copied.
 */
void pid_filter_settle(struct pid_filter *filter)
{
    struct change *changes = filter->changes.items;
    size_t count = filter->changes.count, settled = 0;

    if (!count)
        return;
    for (; settled < count && changes[settled].time_ns <= filter->horizon_ns; settled++)
        pid_set_put(&filter->settled, changes[settled].pid, changes[settled].member);
    filter->horizon_ns = MAX(filter->horizon_ns, changes[count - 1].time_ns);
    filter->changes.count -= settled;
    memmove(changes, changes + settled, filter->changes.count * sizeof *changes);
    filter->unjudged |= settled > 0;
    pid_filter_judge(filter);
}

size_t pid_filter_backlog(const struct pid_filter *filter)
{
    return filter->changes.count;
}
