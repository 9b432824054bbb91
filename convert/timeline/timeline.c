#include "convert/timeline/timeline.h"

#include "convert/timeline/replay.h"

static int compare_processes(const void *left, const void *right)
{
    const struct process *a = left, *b = right;

    return COMPARE(a->pid, b->pid) ?: COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->until_ns, b->until_ns);
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_span *a = left, *b = right;

    return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->until_ns, b->until_ns);
}

struct timeline *timeline_build(struct history *history)
{
    struct timeline *timeline = NEW(struct timeline);

    timeline->history = history;
    replay_history(history, timeline);
    array_free(&history->happenings);
    array_sort(&timeline->processes, compare_processes);
    array_sort(&timeline->threads, compare_threads);
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    array_free(&timeline->processes);
    array_free(&timeline->threads);
    array_free(&timeline->lifetimes);
    spaces_free(timeline->spaces);
    free(timeline);
}

static void narrow(struct era *era, uint64_t from_ns, uint64_t until_ns)
{
    era->from_ns = MAX(era->from_ns, from_ns);
    era->until_ns = MIN(era->until_ns, until_ns);
}

static const struct process *process_at(const struct timeline *timeline, uint32_t pid,
                                        uint64_t time_ns, struct era *era)
{
    const struct process *all = timeline->processes.items;
    size_t after =
        first_index_where(i, timeline->processes.count,
                          all[i].pid != pid ? all[i].pid > pid : all[i].from_ns > time_ns);
    const struct process *found = after && all[after - 1].pid == pid ? &all[after - 1] : NULL;

    *era = spaces_era_at(timeline->spaces, found ? found->space : 0, time_ns);
    if (found)
        narrow(era, found->from_ns, found->until_ns);
    else if (after < timeline->processes.count && all[after].pid == pid)
        narrow(era, 0, all[after].from_ns);
    return found;
}

struct task timeline_task_at(const struct timeline *timeline, uint32_t pid, uint32_t tid,
                             uint64_t time_ns)
{
    const struct thread_span *all = timeline->threads.items;
    const struct thread_span key = {pid, tid, .from_ns = time_ns, .until_ns = UINT64_MAX};
    size_t after =
        first_index_where(i, timeline->threads.count, compare_threads(&all[i], &key) > 0);
    struct task task = {0};

    task.process = process_at(timeline, pid, time_ns, &task.era);
    if (after < timeline->threads.count && all[after].pid == pid && all[after].tid == tid)
        narrow(&task.era, 0, all[after].from_ns);
    /* A thread of an earlier process with this pid is not this one. */
    if (after && task.process && all[after - 1].pid == pid && all[after - 1].tid == tid &&
        all[after - 1].from_ns >= task.process->born_ns) {
        task.thread = &all[after - 1];
        narrow(&task.era, task.thread->from_ns, UINT64_MAX);
    }
    return task;
}

const char *timeline_cgroup(const struct timeline *timeline, uint64_t id)
{
    const struct tape_cgroup *all = timeline->history->cgroups.items;
    size_t count = timeline->history->cgroups.count;
    size_t found = first_index_where(i, count, all[i].id >= id);

    return found < count && all[found].id == id ? all[found].path : NULL;
}
