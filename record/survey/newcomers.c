#include "record/survey/newcomers.h"

#include "format/support/units.h"
#include "record/target/pid_set.h"

#define OLD_ENOUGH_NS (50 * NS_PER_MS)

struct newcomers {
    newcomer_array urgent, young;
    u32_array leaving;       /* their main threads exited in this round */
    struct pid_set exited;   /* the same */
    struct pid_set threaded; /* these may live on after that */
    bool can_move_in;
    struct pid_set known;
};

struct newcomers *newcomers_new(bool can_move_in)
{
    struct newcomers *newcomers = NEW(struct newcomers);

    newcomers->can_move_in = can_move_in;
    return newcomers;
}

void newcomers_free(struct newcomers *newcomers)
{
    if (!newcomers)
        return;
    array_free(&newcomers->urgent);
    array_free(&newcomers->young);
    array_free(&newcomers->leaving);
    free(newcomers);
}

void newcomers_see_in_snapshot(struct newcomers *newcomers, uint32_t pid)
{
    if (newcomers->can_move_in)
        pid_set_put(&newcomers->known, pid, true);
}

static bool has_moved_in(const struct newcomers *newcomers, uint32_t pid)
{
    return newcomers->can_move_in && pid && pid < PID_LIMIT && !pid_set_has(&newcomers->known, pid);
}

static void add_mover(struct newcomers *newcomers, uint32_t pid, uint64_t time_ns)
{
    array_push(&newcomers->urgent, (struct newcomer){pid, time_ns, .moved_in = true});
    pid_set_put(&newcomers->known, pid, true);
}

static void see_fork(struct newcomers *newcomers, const struct kernel_task *task)
{
    if (task->pid == task->parent_pid) {
        pid_set_put(&newcomers->threaded, task->pid, true);
        return;
    }
    array_push(&newcomers->young, (struct newcomer){task->pid, task->time_ns});
    newcomers_see_in_snapshot(newcomers, task->pid);
    /* The child has its parent's mappings, which the tape lacks as well. */
    if (has_moved_in(newcomers, task->parent_pid)) {
        add_mover(newcomers, task->parent_pid, task->time_ns);
        add_mover(newcomers, task->pid, task->time_ns);
    }
}

void newcomers_see_record(struct newcomers *newcomers, const struct kernel_record *record,
                          const struct record_origin *origin)
{
    struct kernel_task task;

    if (record->type == PERF_RECORD_SAMPLE) {
        if (has_moved_in(newcomers, origin->pid))
            add_mover(newcomers, origin->pid, origin->time_ns);
    } else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        array_push(&newcomers->urgent,
                   (struct newcomer){origin->pid, origin->time_ns, .did_exec = true});
    } else if (record->type == PERF_RECORD_FORK && kernel_task_parse(record, &task)) {
        see_fork(newcomers, &task);
    } else if (record->type == PERF_RECORD_EXIT && origin->pid == origin->tid) {
        pid_set_put(&newcomers->exited, origin->pid, true);
        array_push(&newcomers->leaving, origin->pid);
    }
}

static bool is_gone(const struct newcomers *newcomers, uint32_t pid)
{
    return pid_set_has(&newcomers->exited, pid) && !pid_set_has(&newcomers->threaded, pid);
}

void newcomers_take(struct newcomers *newcomers, uint64_t round_ns, bool all, newcomer_array *out)
{
    size_t still_young = 0;

    array_each (newcomer, &newcomers->urgent)
        if (!is_gone(newcomers, newcomer->pid))
            array_push(out, *newcomer);
    newcomers->urgent.count = 0;
    array_each (child, &newcomers->young) {
        bool exited = pid_set_has(&newcomers->exited, child->pid);
        bool due = exited || child->seen_ns + OLD_ENOUGH_NS <= round_ns;

        child->outlived_tick = !exited && child->seen_ns + PROC_TICK_NS <= round_ns;
        if ((due || all) && !is_gone(newcomers, child->pid))
            array_push(out, *child);
        if (!due)
            newcomers->young.items[still_young++] = *child;
    }
    newcomers->young.count = still_young;
    array_each (pid, &newcomers->leaving) {
        pid_set_put(&newcomers->exited, *pid, false);
        pid_set_put(&newcomers->threaded, *pid, false);
        pid_set_put(&newcomers->known, *pid, false);
    }
    newcomers->leaving.count = 0;
}
