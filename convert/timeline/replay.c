#include "convert/timeline/replay.h"

#include "convert/timeline/program_name.h"
#include "format/support/text.h"
#include "format/support/units.h"

/* /proc gives a start time in steps of 10 ms, on another clock. */
#define START_TIME_SLACK_NS (20 * NS_PER_MS)

/* The most memory that each takes, with its draft, its space and its place in the index. */
enum { PROCESS_BYTES = 800, SPAN_BYTES = 240 };

/* Names are settled at the end, because a parent may be read from /proc after its child's fork. */
struct process_draft {
    struct process process;
    struct name_clues clues;
    const char *main_thread_name;
    uint32_t parent;   /* the draft that it forked from or that called exec */
    uint64_t known_ns; /* when it was last certain which program this is */
    bool unseen_fork, was_read;
};

struct span_draft {
    struct thread_span span;
    uint32_t named_after; /* the span that forked it */
    uint64_t known_ns;    /* when its name was last certain */
};

struct replay {
    struct history *history;
    struct timeline *timeline;
    ARRAY(struct process_draft) processes; /* from row 1, like `spans` */
    ARRAY(struct span_draft) spans;
    struct id_map process_by_pid, span_by_pid_and_tid;
    size_t readings_played;
    size_t recorded_files; /* those that no reading added */
};

static struct process_draft *draft_at(const struct replay *replay, uint32_t row)
{
    return &replay->processes.items[row];
}

static const struct tape_gap *first_gap(const struct replay *replay, uint64_t from_ns,
                                        uint64_t to_ns)
{
    return gap_within(replay->history->gaps.items, replay->history->gaps.count, from_ns, to_ns);
}

/* The end of the last gap that began before `time_ns`; there must be one. */
static uint64_t last_gap_end(const struct replay *replay, uint64_t time_ns)
{
    const struct tape_gap *gaps = replay->history->gaps.items;
    size_t after = first_index_where(i, replay->history->gaps.count, gaps[i].from_ns > time_ns);

    return MIN(gaps[after - 1].to_ns, time_ns);
}

static uint32_t add_process(struct replay *replay, struct process_draft draft)
{
    uint32_t earlier = id_map_get(&replay->process_by_pid, draft.process.pid, 0);

    if (earlier) {
        struct process *ended = &draft_at(replay, earlier)->process;

        ended->until_ns = draft.process.from_ns = MAX(draft.process.from_ns, ended->from_ns);
    }
    draft.process.until_ns = UINT64_MAX;
    draft.known_ns = draft.process.from_ns;
    array_push(&replay->processes, draft);
    id_map_set(&replay->process_by_pid, draft.process.pid, 0,
               (uint32_t)replay->processes.count - 1);
    return (uint32_t)replay->processes.count - 1;
}

static uint32_t add_newborn(struct replay *replay, uint32_t pid, uint32_t parent, uint64_t time_ns)
{
    const struct process *from = &draft_at(replay, parent)->process;
    uint32_t space = spaces_add(replay->timeline->spaces, from->space, time_ns);

    return add_process(replay,
                       (struct process_draft){{pid, from->pid, space, time_ns, .born_ns = time_ns},
                                              .parent = parent});
}

/* A process of which nothing is known yet was there before the recording. */
static uint32_t current_process(struct replay *replay, uint32_t pid)
{
    return id_map_get(&replay->process_by_pid, pid, 0) ?: add_newborn(replay, pid, 0, 0);
}

static uint32_t add_span(struct replay *replay, struct thread_span span, uint32_t named_after)
{
    uint32_t earlier = id_map_get(&replay->span_by_pid_and_tid, span.pid, span.tid);

    if (earlier) {
        struct thread_span *ended = &replay->spans.items[earlier].span;

        ended->until_ns = span.from_ns = MAX(span.from_ns, ended->from_ns);
    }
    if (!span.lifetime) {
        span.lifetime = (uint32_t)replay->timeline->lifetimes.count;
        array_push(&replay->timeline->lifetimes, (struct lifetime){span.from_ns, UINT64_MAX});
    }
    span.until_ns = UINT64_MAX;
    array_push(&replay->spans, (struct span_draft){span, named_after, span.from_ns});
    id_map_set(&replay->span_by_pid_and_tid, span.pid, span.tid, (uint32_t)replay->spans.count - 1);
    return (uint32_t)replay->spans.count - 1;
}

static uint32_t current_span(struct replay *replay, uint32_t pid, uint32_t tid)
{
    uint32_t process = current_process(replay, pid);
    uint64_t born_ns = draft_at(replay, process)->process.born_ns;
    uint32_t row = id_map_get(&replay->span_by_pid_and_tid, pid, tid);

    if (row && replay->spans.items[row].span.from_ns >= born_ns)
        return row;
    return add_span(replay, (struct thread_span){pid, tid, .from_ns = born_ns}, 0);
}

static void rename_span(struct replay *replay, uint32_t row, const char *name, uint64_t time_ns)
{
    struct thread_span span = replay->spans.items[row].span;

    if (!span.name || !same_string(span.name, name))
        add_span(replay,
                 (struct thread_span){span.pid, span.tid, span.lifetime, time_ns, .name = name}, 0);
}

static void play_unseen_fork(struct replay *replay, const struct happening *fork)
{
    const struct process_draft *current =
        draft_at(replay, id_map_get(&replay->process_by_pid, fork->pid, 0));

    if (current->unseen_fork && fork->time_ns - current->process.born_ns <= START_TIME_SLACK_NS)
        return;

    uint32_t row = add_newborn(replay, fork->pid, 0, fork->time_ns);

    draft_at(replay, row)->unseen_fork = true;
}

static void play_fork(struct replay *replay, const struct happening *fork)
{
    /* Pid 0 stands for any parent outside the recorder's namespace. */
    uint32_t creator =
        fork->parent_pid ? current_span(replay, fork->parent_pid, fork->parent_tid) : 0;

    if (fork->pid == fork->tid)
        add_newborn(replay, fork->pid, creator ? current_process(replay, fork->parent_pid) : 0,
                    fork->time_ns);
    else
        current_process(replay, fork->pid);
    add_span(replay,
             (struct thread_span){fork->pid, fork->tid, .from_ns = fork->time_ns,
                                  .name = replay->spans.items[creator].span.name},
             creator);
}

static void play_exec(struct replay *replay, const struct happening *exec)
{
    uint32_t row = current_process(replay, exec->pid);
    struct process_draft before = *draft_at(replay, row);

    /* A thread that is covered twice reports its exec twice, before any mapping. */
    if (before.clues.comm_from_exec && !before.clues.executable &&
        same_string(before.clues.comm, exec->name) &&
        !first_gap(replay, before.known_ns, exec->time_ns))
        return;
    add_process(replay, (struct process_draft){
                            {exec->pid, 0, spaces_add(replay->timeline->spaces, 0, exec->time_ns),
                             exec->time_ns, .born_ns = before.process.born_ns},
                            {exec->name, true},
                            .parent = row,
                            .unseen_fork = before.unseen_fork,
                        });

    uint32_t span = current_span(replay, exec->pid, exec->pid);
    struct lifetime *ended =
        &replay->timeline->lifetimes.items[replay->spans.items[span].span.lifetime];

    ended->exit_ns = MIN(ended->exit_ns, exec->time_ns);
    add_span(
        replay,
        (struct thread_span){exec->pid, exec->pid, .from_ns = exec->time_ns, .name = exec->name},
        0);
}

static void play_rename(struct replay *replay, const struct happening *rename)
{
    rename_span(replay, current_span(replay, rename->pid, rename->tid), rename->name,
                rename->time_ns);
    if (rename->pid == rename->tid)
        draft_at(replay, current_process(replay, rename->pid))->main_thread_name = rename->name;
}

static void play_mmap(struct replay *replay, const struct happening *mmap)
{
    struct process_draft *draft = draft_at(replay, current_process(replay, mmap->pid));
    const char *path = replay->history->files.items[mmap->file].path;

    spaces_map(replay->timeline->spaces, draft->process.space, mmap);
    /* The vdso is the last thing that exec maps. */
    if (draft->clues.comm_from_exec && !draft->process.loaded_ns && same_string(path, "[vdso]"))
        draft->process.loaded_ns = mmap->time_ns;
    if (draft->clues.comm_from_exec && !draft->clues.executable && path[0] == '/' && path[1] != '/')
        draft->clues.executable = path;
}

static void play_exit(struct replay *replay, const struct happening *exit)
{
    uint32_t row = current_span(replay, exit->pid, exit->tid);
    struct lifetime *life =
        &replay->timeline->lifetimes.items[replay->spans.items[row].span.lifetime];

    life->exit_ns = MIN(life->exit_ns, exit->time_ns);
}

/* The draft that says which program this one runs: itself, or an ancestor that it forked from. */
static const struct process_draft *origin_of(const struct replay *replay, uint32_t row)
{
    enum { MAX_GENERATIONS = 64 };
    const struct process_draft *draft = draft_at(replay, row);

    for (int i = 0; i < MAX_GENERATIONS && draft->process.forked_from && !draft->clues.executable;
         i++)
        draft = draft_at(replay, draft->parent);
    return draft;
}

/*
 * If a reading shows another program than before a gap, an exec was lost. The name is unknown from
 * the first such gap to the last. The space goes on, since it weighs gaps by itself.
 */
static uint32_t split_at_lost_exec(struct replay *replay, uint32_t row,
                                   const struct tape_process *reading)
{
    struct process_draft before = *draft_at(replay, row);
    const char *executable = origin_of(replay, row)->clues.executable;
    const struct tape_gap *gap = first_gap(replay, before.known_ns, reading->before_ns);

    if (!gap || !executable || !*or_empty(reading->executable) ||
        bytes_equal(file_name_of(executable), file_name_of(reading->executable)))
        return row;

    struct process_draft next = {
        {reading->pid, 0, before.process.space, MAX(gap->from_ns, before.known_ns),
         .born_ns = before.process.born_ns},
        .parent = row,
        .unseen_fork = before.unseen_fork,
    };

    add_process(replay, next);
    rename_span(replay, current_span(replay, reading->pid, reading->pid), "[unknown]",
                next.process.from_ns);
    next.process.from_ns = last_gap_end(replay, reading->before_ns);
    return add_process(replay, next);
}

static void read_thread(struct replay *replay, const struct tape_process *reading,
                        const struct tape_thread *thread)
{
    uint32_t row = current_span(replay, reading->pid, thread->tid);
    struct span_draft *draft = &replay->spans.items[row];
    uint64_t known_ns = draft->known_ns;

    if (draft->span.from_ns > reading->before_ns)
        return;
    draft->known_ns = reading->before_ns;
    if (!draft->span.name)
        draft->span.name = thread->name;
    else if (first_gap(replay, known_ns, reading->before_ns))
        rename_span(replay, row, thread->name, last_gap_end(replay, reading->before_ns));
}

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static void play_reading(struct replay *replay, const struct tape_process *reading)
{
    uint32_t row = current_process(replay, reading->pid);

    /* A fork or an exec during the reading leaves it unclear what was read. */
    if (draft_at(replay, row)->process.from_ns > reading->before_ns)
        return;

    struct process_draft *draft = draft_at(replay, split_at_lost_exec(replay, row, reading));

    spaces_add_reading(replay->timeline->spaces, draft->process.space, reading);
    draft->known_ns = reading->before_ns;
    /* Early in an exec, a process has no arguments yet. */
    if (!draft->clues.arguments && reading->arguments.count)
        draft->clues.arguments = &reading->arguments;
    draft->process.asked_for_frame_pointers |= reading->asked_for_frame_pointers;
    if (!draft->was_read) {
        draft->was_read = true;
        draft->clues.comm = draft->clues.comm ?: unless_empty(reading->name);
        draft->clues.executable = draft->clues.executable ?: unless_empty(reading->executable);

        draft->process.kernel_thread = reading->kernel_thread;
        draft->process.inner_pid = reading->inner_pid;
        draft->process.cgroup = unless_empty(reading->cgroup);
    }
    array_each (thread, &reading->threads)
        read_thread(replay, reading, thread);
}

static int compare_forks(const void *left, const void *right)
{
    const struct happening *a = left, *b = right;

    return COMPARE(a->pid, b->pid) ?: COMPARE(a->time_ns, b->time_ns);
}

/* A process that was read, but whose fork is not on record, began at its start time. */
static void add_unseen_forks(struct history *history)
{
    ARRAY(struct happening) forks = {0};

    array_each (happening, &history->happenings)
        if (happening->kind == HAPPENING_FORK && happening->pid == happening->tid)
            array_push(&forks, *happening);
    array_sort(&forks, compare_forks);
    array_each (reading, &history->readings) {
        uint64_t started_ns = MIN(reading->started_ns, reading->before_ns);
        struct happening birth = {started_ns - MIN(started_ns, START_TIME_SLACK_NS),
                                  HAPPENING_UNSEEN_FORK, reading->pid, reading->pid};
        size_t at = first_index_where(i, forks.count, compare_forks(&forks.items[i], &birth) >= 0);

        birth.time_ns = started_ns;
        if (started_ns && (at == forks.count || forks.items[at].pid != reading->pid ||
                           forks.items[at].time_ns > reading->after_ns))
            array_push(&history->happenings, birth);
    }
    array_free(&forks);
}

static const char *keep(struct replay *replay, struct bytes text)
{
    struct interner *strings = &replay->history->strings;

    return text.size ? interner_text(strings, interner_add(strings, text)) : NULL;
}

static const char *command_of(struct replay *replay, const string_array *arguments)
{
    struct buffer line = {0};

    for (size_t i = 0; arguments && i < arguments->count; i++)
        buffer_printf(&line, "%s%s", i ? " " : "", arguments->items[i]);

    const char *command = keep(replay, buffer_bytes(&line));

    buffer_free(&line);
    return command;
}

static void settle_process(struct replay *replay, struct process_draft *draft)
{
    const struct process *parent = &draft_at(replay, draft->parent)->process;
    struct process *process = &draft->process;

    process->command = command_of(replay, draft->clues.arguments);
    process->cgroup = process->cgroup ?: parent->cgroup;
    if (process->forked_from) {
        process->kernel_thread |= parent->kernel_thread && !draft->was_read;
        process->command = process->command ?: parent->command;
        process->asked_for_frame_pointers |= parent->asked_for_frame_pointers;
    } else {
        process->inner_pid = process->inner_pid ?: parent->inner_pid;
    }
    /* Kernel threads are forked from kthreadd, and have no other name than their own. */
    if (process->forked_from && !process->kernel_thread)
        process->name = parent->name;
    if (!process->name)
        process->name = keep(replay, program_name(&draft->clues)) ?: draft->main_thread_name;
    if (!process->name && process->forked_from)
        process->name = parent->name;
}

static void settle(struct replay *replay)
{
    struct timeline *timeline = replay->timeline;

    array_reserve(&timeline->processes, replay->processes.count);
    for (size_t row = 1; row < replay->processes.count; row++) {
        settle_process(replay, &replay->processes.items[row]);
        array_push(&timeline->processes, replay->processes.items[row].process);
    }
    array_reserve(&timeline->threads, replay->spans.count);
    for (size_t row = 1; row < replay->spans.count; row++) {
        struct span_draft *draft = &replay->spans.items[row];

        draft->span.name = draft->span.name ?: replay->spans.items[draft->named_after].span.name;
        array_push(&timeline->threads, draft->span);
    }
    spaces_finish(timeline->spaces);
}

/* Whether there is room for what is known at `time_ns`. If not, the timeline ends there. */
static bool has_room(struct replay *replay, uint64_t time_ns, size_t more_bytes)
{
    struct history *history = replay->history;
    size_t bytes = replay->processes.count * PROCESS_BYTES + replay->spans.count * SPAN_BYTES +
                   (history->files.count - replay->recorded_files) * HISTORY_FILE_BYTES +
                   spaces_mapping_bytes(replay->timeline->spaces);

    if (!history->timeline_limit_bytes || bytes + more_bytes <= history->timeline_limit_bytes)
        return true;
    replay->timeline->is_cut = true;
    replay->timeline->cut_ns = time_ns;
    history_add_gap(history, time_ns, UINT64_MAX);
    history->gaps.count = gaps_merge(history->gaps.items, history->gaps.count);
    return false;
}

static bool play_readings(struct replay *replay, size_t end)
{
    for (; replay->readings_played < end; replay->readings_played++) {
        const struct tape_process *reading =
            &replay->history->readings.items[replay->readings_played];

        if (!has_room(replay, reading->after_ns,
                      reading->threads.count * SPAN_BYTES +
                          reading->mappings.count * HISTORY_FILE_BYTES))
            return false;
        play_reading(replay, reading);
    }
    return true;
}

static void play_all(struct replay *replay)
{
    static void (*const players[])(struct replay *, const struct happening *) = {
        [HAPPENING_UNSEEN_FORK] = play_unseen_fork,
        [HAPPENING_FORK] = play_fork,
        [HAPPENING_EXEC] = play_exec,
        [HAPPENING_RENAME] = play_rename,
        [HAPPENING_MMAP] = play_mmap,
        [HAPPENING_EXIT] = play_exit,
    };
    const struct history *history = replay->history;

    array_each (happening, &history->happenings) {
        size_t earlier = replay->readings_played;

        while (earlier < history->readings.count &&
               history->readings.items[earlier].after_ns < happening->time_ns)
            earlier++;
        if (!play_readings(replay, earlier) || !has_room(replay, happening->time_ns, 0))
            return;
        /* Pid 0 is many tasks at once, and -1 is one that is already gone. */
        if (happening->pid != 0 && happening->pid != UINT32_MAX)
            players[happening->kind](replay, happening);
    }
    play_readings(replay, history->readings.count);
}

void replay_history(struct history *history, struct timeline *timeline)
{
    struct replay replay = {history, timeline, .recorded_files = history->files.count};

    add_unseen_forks(history);
    history_sort(history);
    timeline->spaces = spaces_new(history);
    array_extend(&timeline->lifetimes, 1);
    array_extend(&replay.processes, 1);
    array_extend(&replay.spans, 1);
    play_all(&replay);
    settle(&replay);
    array_free(&replay.processes);
    array_free(&replay.spans);
    id_map_free(&replay.process_by_pid);
    id_map_free(&replay.span_by_pid_and_tid);
}
