#include "record/snapshot/read_schedule.h"

#include "format/support/units.h"
#include "record/target/pid_set.h"

#define OLD_ENOUGH_NS (50 * NS_PER_MS)
#define SAMPLED_INTERVAL_NS (200 * NS_PER_MS)

struct read_schedule {
    due_reads urgent, young, sampled;
    struct pid_set in_sampled;
    uint64_t sampled_due_ns;
    u32_array leaving;       /* their main threads exited in this round */
    struct pid_set exited;   /* the same */
    struct pid_set threaded; /* these may live on after that */
    bool can_move_in;
    struct pid_set known;
};

struct read_schedule *read_schedule_new(bool can_move_in)
{
    struct read_schedule *schedule = NEW(struct read_schedule);

    schedule->can_move_in = can_move_in;
    return schedule;
}

void read_schedule_free(struct read_schedule *schedule)
{
    if (!schedule)
        return;
    array_free(&schedule->urgent);
    array_free(&schedule->young);
    array_free(&schedule->sampled);
    array_free(&schedule->leaving);
    free(schedule);
}

void read_schedule_see_in_snapshot(struct read_schedule *schedule, uint32_t pid)
{
    if (schedule->can_move_in)
        pid_set_put(&schedule->known, pid, true);
}

static bool has_moved_in(const struct read_schedule *schedule, uint32_t pid)
{
    return schedule->can_move_in && pid && pid < PID_LIMIT && !pid_set_has(&schedule->known, pid);
}

static void add_mover(struct read_schedule *schedule, uint32_t pid, uint64_t time_ns)
{
    array_push(&schedule->urgent, (struct due_read){pid, time_ns, READ_MOVED_IN});
    pid_set_put(&schedule->known, pid, true);
}

static void see_fork(struct read_schedule *schedule, const struct kernel_task *task)
{
    if (task->pid == task->parent_pid) {
        pid_set_put(&schedule->threaded, task->pid, true);
        return;
    }
    array_push(&schedule->young, (struct due_read){task->pid, task->time_ns, READ_CHILD});
    read_schedule_see_in_snapshot(schedule, task->pid);
    /* The child has its parent's mappings, which the tape lacks as well. */
    if (has_moved_in(schedule, task->parent_pid)) {
        add_mover(schedule, task->parent_pid, task->time_ns);
        add_mover(schedule, task->pid, task->time_ns);
    }
}

static void see_sample(struct read_schedule *schedule, const struct record_origin *origin)
{
    if (has_moved_in(schedule, origin->pid))
        add_mover(schedule, origin->pid, origin->time_ns);
    if (origin->pid && origin->pid < PID_LIMIT &&
        !pid_set_has(&schedule->in_sampled, origin->pid)) {
        pid_set_put(&schedule->in_sampled, origin->pid, true);
        array_push(&schedule->sampled,
                   (struct due_read){origin->pid, origin->time_ns, READ_SAMPLED});
    }
}

void read_schedule_see_record(struct read_schedule *schedule, const struct kernel_record *record,
                              const struct record_origin *origin)
{
    struct kernel_task task;

    if (record->type == PERF_RECORD_SAMPLE) {
        see_sample(schedule, origin);
    } else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        array_push(&schedule->urgent, (struct due_read){origin->pid, origin->time_ns, READ_EXEC});
    } else if (record->type == PERF_RECORD_FORK && kernel_task_parse(record, &task)) {
        see_fork(schedule, &task);
    } else if (record->type == PERF_RECORD_EXIT && origin->pid == origin->tid) {
        pid_set_put(&schedule->exited, origin->pid, true);
        array_push(&schedule->leaving, origin->pid);
    }
}

static bool is_gone(const struct read_schedule *schedule, uint32_t pid)
{
    return pid_set_has(&schedule->exited, pid) && !pid_set_has(&schedule->threaded, pid);
}

static void take_sampled(struct read_schedule *schedule, uint64_t round_ns, due_reads *out)
{
    if (round_ns < schedule->sampled_due_ns)
        return;
    array_each (due, &schedule->sampled) {
        pid_set_put(&schedule->in_sampled, due->pid, false);
        if (!is_gone(schedule, due->pid))
            array_push(out, *due);
    }
    schedule->sampled.count = 0;
    schedule->sampled_due_ns = round_ns + SAMPLED_INTERVAL_NS;
}

void read_schedule_take(struct read_schedule *schedule, uint64_t round_ns, bool all, due_reads *out)
{
    size_t still_young = 0;

    array_each (due, &schedule->urgent)
        if (!is_gone(schedule, due->pid))
            array_push(out, *due);
    schedule->urgent.count = 0;
    array_each (child, &schedule->young) {
        bool exited = pid_set_has(&schedule->exited, child->pid);
        bool due = exited || child->seen_ns + OLD_ENOUGH_NS <= round_ns;

        child->outlived_tick = !exited && child->seen_ns + PROC_TICK_NS <= round_ns;
        if ((due || all) && !is_gone(schedule, child->pid))
            array_push(out, *child);
        if (!due)
            schedule->young.items[still_young++] = *child;
    }
    schedule->young.count = still_young;
    take_sampled(schedule, round_ns, out);
    array_each (pid, &schedule->leaving) {
        pid_set_put(&schedule->exited, *pid, false);
        pid_set_put(&schedule->threaded, *pid, false);
        pid_set_put(&schedule->known, *pid, false);
    }
    schedule->leaving.count = 0;
}
