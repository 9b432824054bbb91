#include "convert/assemble/waits.h"

#include "convert/assemble/sorter.h"
#include "format/support/units.h"
#include "format/wait.h"

#define SORT_MEMORY_BYTES (32 * MIB)

struct thread_mark {
    uint64_t thread; /* a lifetime; or, for a thread that the timeline lacks, its pid and tid */
    struct switch_mark mark;
};

struct waits {
    struct assembly *assembly;
    const struct indexed_recording *indexed;
    uint32_t event;
    struct sorter *sorter;
    struct sample_block samples;
    bool *has_marks; /* for each of the timeline's lifetimes */
};

/* Where one thread stands. A mark with no thread is none. */
struct pairing {
    uint64_t thread;
    struct switch_mark stack, out;
    struct switch_mark place; /* from before its first switch */
    bool any_switch;
};

static int compare_marks(const void *left, const void *right)
{
    const struct thread_mark *a = left, *b = right;

    return COMPARE(a->thread, b->thread) ?: COMPARE(a->mark.time_ns, b->mark.time_ns) ?: COMPARE(a->mark.kind, b->mark.kind);
}

struct waits *waits_new(struct assembly *assembly, const struct indexed_recording *indexed,
                        uint32_t event)
{
    struct waits *waits = NEW(struct waits);

    *waits =
        (struct waits){assembly, indexed, event,
                       sorter_new(sizeof(struct thread_mark), compare_marks, SORT_MEMORY_BYTES)};
    waits->has_marks = memory_zeroed(indexed->timeline->lifetimes.count, sizeof *waits->has_marks);
    return waits;
}

void waits_free(struct waits *waits)
{
    if (!waits)
        return;
    sorter_free(waits->sorter);
    sample_block_free(&waits->samples);
    free(waits->has_marks);
    free(waits);
}

bool waits_add(struct waits *waits, const struct switch_mark *mark, struct error *err)
{
    const struct sampled_thread *thread = thread_table_at(&waits->assembly->threads, mark->thread);
    struct thread_mark entry;

    /* It goes to a file, padding and all. */
    memset(&entry, 0, sizeof entry);
    entry.thread =
        thread->span ? thread->span->lifetime : (uint64_t)thread->pid << 32 | thread->tid;
    entry.mark = *mark;
    if (thread->span)
        waits->has_marks[thread->span->lifetime] = true;
    return sorter_add(waits->sorter, &entry, err);
}

bool waits_add_place(struct waits *waits, const struct wait_sample *place, struct error *err)
{
    struct location_tree *tree = &waits->assembly->tree;
    struct bytes name = wait_record_waker_chain(&place->record, place->record_bytes);
    struct switch_mark mark = {place->time_ns, place->thread, place->stack,         CPU_UNKNOWN,
                               MARK_PLACE,     place->cut,    place->record.syscall};

    name.size = name.size ? strnlen((const char *)name.data, name.size) : 0;
    if (name.size) {
        struct location function = {PLACEHOLDER_KERNEL_FUNCTION,
                                    assembly_text_number(waits->assembly, name)};

        mark.stack = location_tree_node(tree, mark.stack, location_tree_location(tree, function));
    }
    return waits_add(waits, &mark, err);
}

static uint32_t placeholder_stack(struct waits *waits, enum placeholder placeholder)
{
    struct location_tree *tree = &waits->assembly->tree;

    return location_tree_node(tree, 0,
                              location_tree_location(tree, (struct location){placeholder}));
}

/* The wait that began with `out`, clipped to the recording. */
static void add_wait(struct waits *waits, const struct switch_mark *out, uint64_t end_ns,
                     bool paired)
{
    struct recording *recording = waits->indexed->recording;
    uint64_t start_ns = MAX(out->time_ns, recording->first_ns);
    enum sample_state state = out->kind == MARK_PREEMPTED ? STATE_PREEMPTED : STATE_BLOCKED;
    uint64_t flags = (out->time_ns < start_ns ? WAIT_BEGAN_EARLIER : 0) |
                     (end_ns > recording->last_ns ? WAIT_IS_OPEN : 0);

    end_ns = MIN(end_ns, recording->last_ns);
    if (end_ns <= start_ns) {
        recording->health.samples_unpaired += out->stack != 0;
        return;
    }
    if (!paired || gap_within(recording->sample_gaps.items, recording->sample_gaps.count,
                              start_ns + 1, end_ns - 1))
        state = STATE_UNKNOWN;
    assembly_count_cut(waits->assembly, waits->indexed, waits->event, out->cut);

    const uint64_t values[COLUMN_END] = {
        [COLUMN_TIME] = indexed_recording_profile_time(waits->indexed, start_ns),
        [COLUMN_THREAD] = out->thread,
        [COLUMN_CPU] = out->cpu,
        [COLUMN_STACK] = out->stack
                             ?: placeholder_stack(waits, out->time_ns ? PLACEHOLDER_NO_STACK
                                                                      : PLACEHOLDER_EARLIER_WAIT),
        [COLUMN_EVENT] = waits->event,
        [COLUMN_WEIGHT] = end_ns - start_ns,
        [COLUMN_STATE] = state,
    };

    sample_block_add(&waits->samples, values);
    sample_block_set_field(&waits->samples, WAIT_FIELD_FLAGS, flags);
    sample_block_set_field(&waits->samples, WAIT_FIELD_SYSCALL, out->syscall);
}

/* NULL for a thread that the timeline does not know. */
static const struct lifetime *lifetime_of(const struct waits *waits, uint64_t thread)
{
    const struct timeline *timeline = waits->indexed->timeline;

    return thread < timeline->lifetimes.count ? &timeline->lifetimes.items[thread] : NULL;
}

/* It is taken to be blocked: had it only been preempted, it would have run within a time slice. */
static void add_wait_from_start(struct waits *waits, struct switch_mark place, uint32_t thread,
                                uint32_t cpu, uint64_t end_ns)
{
    add_wait(
        waits,
        &(struct switch_mark){0, thread, place.stack, cpu, MARK_BLOCKED, place.cut, place.syscall},
        end_ns, true);
}

static void pair(struct waits *waits, struct pairing *pairing, const struct switch_mark *mark)
{
    const struct lifetime *life = lifetime_of(waits, pairing->thread);
    struct profile_health *health = &waits->indexed->recording->health;
    struct switch_mark stack = pairing->stack;

    if (mark->kind == MARK_PLACE) {
        if (!pairing->any_switch && !pairing->place.thread)
            pairing->place = *mark;
        return;
    }
    pairing->stack = mark->kind == MARK_STACK ? *mark : (struct switch_mark){0};
    if (mark->kind == MARK_STACK || mark->kind == MARK_RESUMED)
        health->samples_unpaired += stack.thread != 0;
    if (mark->kind == MARK_STACK)
        return;
    if (pairing->out.thread)
        add_wait(waits, &pairing->out, mark->time_ns, mark->kind == MARK_RESUMED);
    else if (mark->kind == MARK_RESUMED && !pairing->any_switch && life &&
             life->from_ns <= waits->indexed->recording->first_ns)
        add_wait_from_start(waits, pairing->place, mark->thread, mark->cpu, mark->time_ns);
    pairing->any_switch = true;
    pairing->out = mark->kind == MARK_RESUMED ? (struct switch_mark){0} : *mark;
    if (pairing->out.thread && stack.thread) {
        /* Only samples know their cgroup, so the sample's row is the better one. */
        pairing->out.thread = stack.thread;
        pairing->out.stack = stack.stack;
        pairing->out.cut = stack.cut;
    }
}

static void end_thread(struct waits *waits, const struct pairing *pairing)
{
    const struct lifetime *life = lifetime_of(waits, pairing->thread);

    waits->indexed->recording->health.samples_unpaired += pairing->stack.thread != 0;
    if (pairing->out.thread)
        add_wait(waits, &pairing->out, life ? life->exit_ns : UINT64_MAX, true);
    else if (!pairing->any_switch && pairing->place.thread && life &&
             life->from_ns <= waits->indexed->recording->first_ns)
        add_wait_from_start(waits, pairing->place, pairing->place.thread, CPU_UNKNOWN,
                            life->exit_ns);
}

/* A thread that was there all along, and neither switched nor was sampled, waited all along. */
static void add_sleepers(struct waits *waits)
{
    const struct indexed_recording *indexed = waits->indexed;
    const struct recording *recording = indexed->recording;
    const struct timeline *timeline = indexed->timeline;
    bool *ran = waits->has_marks;

    for (uint32_t row = 1; row < waits->assembly->profile.threads.count; row++) {
        const struct sampled_thread *thread = thread_table_at(&waits->assembly->threads, row);

        if (thread->indexed == indexed && thread->span)
            ran[thread->span->lifetime] = true;
    }
    array_each (reading, &recording->history.readings) {
        array_each (listed, &reading->threads) {
            struct task task =
                timeline_task_at(timeline, reading->pid, listed->tid, reading->after_ns);
            const struct lifetime *life =
                task.thread ? lifetime_of(waits, task.thread->lifetime) : NULL;

            if (!life || ran[task.thread->lifetime] || life->from_ns > recording->first_ns ||
                life->exit_ns != UINT64_MAX)
                continue;

            struct sampled_thread thread = {indexed,      task.process,
                                            task.thread,  task.process->cgroup,
                                            reading->pid, listed->tid};

            ran[task.thread->lifetime] = true;
            add_wait_from_start(waits, (struct switch_mark){0},
                                assembly_thread_row(waits->assembly, &thread), CPU_UNKNOWN,
                                UINT64_MAX);
        }
    }
}

static bool flush(struct waits *waits, struct error *err)
{
    assembly_add_samples(waits->assembly, waits->indexed, &waits->samples);
    waits->samples.count = 0;
    return assembly_write_blocks(waits->assembly, false, err);
}

bool waits_finish(struct waits *waits, struct error *err)
{
    struct recording *recording = waits->indexed->recording;
    struct pairing pairing = {0};
    struct thread_mark entry;
    bool done = false;

    recording->sample_gaps.count =
        gaps_merge(recording->sample_gaps.items, recording->sample_gaps.count);
    while (sorter_next(waits->sorter, &entry, &done, err) && !done) {
        if (entry.thread != pairing.thread) {
            end_thread(waits, &pairing);
            pairing = (struct pairing){entry.thread};
        }
        pair(waits, &pairing, &entry.mark);
        if (waits->samples.count >= SAMPLE_BLOCK_MAX && !flush(waits, err))
            return false;
    }
    if (!done)
        return false;
    end_thread(waits, &pairing);
    add_sleepers(waits);
    return flush(waits, err);
}
