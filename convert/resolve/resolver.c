#include "convert/resolve/resolver.h"

#include "convert/resolve/double_coverage.h"
#include "format/support/text.h"
#include "format/support/units.h"

enum { TASK_CACHE_SLOTS = 1 << 10 };

/* The pump copies each ring at least this often. */
#define RING_AGE_NS NS_PER_S

struct cached_task {
    struct sampled_thread thread;
    uint64_t cgroup_id;
    struct era era;
    struct moment moment;
    uint32_t row;
    bool has_user_side;
};

struct resolver *resolver_new(const struct modules *modules, struct unwind_tables *tables)
{
    struct resolver *resolver = NEW(struct resolver);

    location_tree_init(&resolver->tree);
    resolver->reader = batch_reader_new();
    resolver->stacks = stack_builder_new(modules, tables, &resolver->tree);
    resolver->tasks = memory_zeroed(TASK_CACHE_SLOTS, sizeof *resolver->tasks);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    location_tree_free(&resolver->tree);
    interner_free(&resolver->threads);
    interner_free(&resolver->texts);
    sample_block_free(&resolver->resolved.samples);
    array_free(&resolver->resolved.marks);
    array_free(&resolver->resolved.losses);
    array_free(&resolver->resolved.cuts);
    array_free(&resolver->resolved.waits);
    batch_reader_free(resolver->reader);
    stack_builder_free(resolver->stacks);
    free(resolver->tasks);
    ring_times_free(&resolver->rings);
    free(resolver);
}

void resolver_clear(struct resolver *resolver)
{
    struct resolved *resolved = &resolver->resolved;

    *resolved = (struct resolved){resolved->samples, resolved->marks, resolved->losses,
                                  resolved->cuts, resolved->waits};
    resolved->samples.count = resolved->marks.count = resolved->losses.count =
        resolved->cuts.count = resolved->waits.count = 0;
}

static void look_up_task(struct resolver *resolver, struct cached_task *slot, uint64_t time_ns)
{
    struct sampled_thread *thread = &slot->thread;
    const struct indexed_recording *indexed = thread->indexed;
    const struct timeline *timeline = indexed->timeline;
    struct task task = timeline_task_at(timeline, thread->pid, thread->tid, time_ns);
    const struct process *process = task.process;

    thread->process = process;
    thread->span = task.thread;
    thread->cgroup = slot->cgroup_id ? timeline_cgroup(timeline, slot->cgroup_id) : NULL;
    if (!thread->cgroup && process)
        thread->cgroup = process->cgroup;
    slot->era = task.era;
    slot->moment = moment_of(indexed, &task, time_ns);
    slot->has_user_side =
        process && !process->kernel_thread && spaces_has_mappings(timeline->spaces, process->space);
    slot->row = interner_add(&resolver->threads, (struct bytes){(uint8_t *)thread, sizeof *thread});
}

static struct cached_task *task_of(struct resolver *resolver,
                                   const struct indexed_recording *indexed,
                                   const struct batch_item *item, uint64_t cgroup_id, bool outside)
{
    const struct record_origin *origin = &item->sample.origin;
    struct cached_task *slot = &resolver->tasks[origin->tid % TASK_CACHE_SLOTS];
    const struct sampled_thread *thread = &slot->thread;

    if (thread->indexed != indexed || thread->pid != origin->pid || thread->tid != origin->tid ||
        thread->outside != outside || slot->cgroup_id != cgroup_id ||
        origin->time_ns < slot->era.from_ns || origin->time_ns >= slot->era.until_ns) {
        slot->thread = (struct sampled_thread){indexed, .pid = origin->pid, .tid = origin->tid,
                                               .outside = outside};
        slot->cgroup_id = cgroup_id;
        look_up_task(resolver, slot, origin->time_ns);
    }
    slot->moment.time_ns = origin->time_ns;
    return slot;
}

static bool is_one_thread(const struct record_origin *origin)
{
    return origin->pid != 0 && origin->tid != UINT32_MAX;
}

static void add_fields(struct resolver *resolver, const struct tape_event *event,
                       const struct kernel_sample *sample)
{
    struct sample_block *samples = &resolver->resolved.samples;

    for (size_t i = 0; i < MIN(event->fields.count, SAMPLE_MAX_FIELDS); i++) {
        const struct sample_field *field = &event->fields.items[i];
        uint64_t value = kernel_sample_field(sample, field);

        if (field->type == VALUE_TEXT) {
            struct bytes text = sample_field_bytes(field, sample->raw);

            value = text.size ? interner_add(&resolver->texts, text) : 0;
        }
        sample_block_set_field(samples, i, value);
        if (*or_empty(event->weight_field) && same_string(field->name, event->weight_field))
            samples->columns[COLUMN_WEIGHT][samples->count - 1] =
                sample_field_weight(field, value, sample->period);
    }
}

static void add_sample(struct resolver *resolver, const struct indexed_recording *indexed,
                       const struct batch_item *item, const struct tape_event *clock)
{
    const struct recording *recording = indexed->recording;
    const struct kernel_sample *sample = &item->sample;
    const struct record_origin *origin = &sample->origin;
    struct resolved *resolved = &resolver->resolved;
    bool off_cpu = item->readable && tape_event_gives_waits(item->event);

    /* The idle task does not wait, and a thread that has lost its tid never comes back. */
    if (off_cpu && !is_one_thread(origin)) {
        resolved->unpaired++;
        return;
    }

    struct cached_task *task = task_of(resolver, indexed, item, sample->cgroup,
                                       origin->pid == 0 && sample_has_user_state(item));
    struct built_stack stack =
        stack_builder_build(resolver->stacks, &task->moment, item, task->has_user_side);

    if (off_cpu && item->event->role == EVENT_WAITS) {
        struct wait_sample wait = {
            origin->time_ns, task->row, stack.node,
            origin->cpu,     stack.cut, (uint16_t)MIN(sample->raw.size, sizeof wait.record)};

        if (wait.record_bytes)
            memcpy(&wait.record, sample->raw.data, wait.record_bytes);
        if (wait.record.flags & RECORD_IS_PLACE && !sample->ip)
            wait.stack = wait.cut = 0;
        array_push(&resolved->waits, wait);
        return;
    }
    if (off_cpu) {
        array_push(&resolved->marks, (struct switch_mark){origin->time_ns, task->row, stack.node,
                                                          origin->cpu, MARK_STACK, stack.cut});
        return;
    }
    array_push(&resolved->cuts, (uint8_t)stack.cut);
    if (sampled_thread_is_idle(&task->thread))
        resolved->idle_samples++;
    else if (item->event == clock && origin->time_ns <= recording->charged_until_ns)
        resolved->sampled_ns += sample->period;

    const uint64_t values[COLUMN_END] = {
        [COLUMN_TIME] = indexed_recording_profile_time(indexed, origin->time_ns),
        [COLUMN_THREAD] = task->row,
        [COLUMN_CPU] = origin->cpu,
        [COLUMN_STACK] = stack.node,
        [COLUMN_EVENT] = item->event ? (uint64_t)(item->event - recording->header.events.items) : 0,
        [COLUMN_WEIGHT] = sample->period,
    };

    sample_block_add(&resolved->samples, values);
    if (item->event && item->event->fields.count)
        add_fields(resolver, item->event, sample);
}

static void add_switch(struct resolver *resolver, const struct indexed_recording *indexed,
                       const struct batch_item *item)
{
    const struct record_origin *origin = &item->sample.origin;
    enum mark_kind kind = MARK_RESUMED;

    if (item->record.misc & PERF_RECORD_MISC_SWITCH_OUT)
        kind =
            item->record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? MARK_PREEMPTED : MARK_BLOCKED;
    if (is_one_thread(origin))
        array_push(&resolver->resolved.marks,
                   (struct switch_mark){origin->time_ns,
                                        task_of(resolver, indexed, item, 0, false)->row,
                                        .cpu = origin->cpu, .kind = kind});
}

/* A loss lies between its LOST record and the record before it in that CPU's ring. */
static void watch_for_loss(struct resolver *resolver, const struct batch *batch,
                           const struct batch_item *item)
{
    const struct record_origin *origin = &item->sample.origin;
    uint64_t first_ns = batch->chunk.header.first_ns;
    uint64_t last_ns =
        ring_times_advance(&resolver->rings, origin, first_ns - MIN(first_ns, RING_AGE_NS));

    if (item->record.type == PERF_RECORD_LOST)
        array_push(&resolver->resolved.losses,
                   (struct tape_gap){MIN(last_ns, origin->time_ns), origin->time_ns});
}

bool resolver_add_batch(struct resolver *resolver, const struct indexed_recording *indexed,
                        const struct batch *batch, struct error *err)
{
    const struct tape_event *clock = recording_clock_event(indexed->recording);
    bool pairs_waits = recording_off_cpu_event(indexed->recording);
    bool has_waits = false;
    struct resolved *resolved = &resolver->resolved;
    struct batch_item item;
    uint64_t samples = 0;

    array_each (event, &indexed->recording->header.events)
        has_waits |= event->role == EVENT_WAITS;
    if (!batch_reader_open(resolver->reader, indexed->recording, batch, err) && err->code)
        return fail_context(err, "%s", indexed->recording->source);
    ring_times_free(&resolver->rings);
    while (batch_reader_next(resolver->reader, &item)) {
        uint32_t type = item.record.type;
        bool repeated = double_coverage_drops(indexed, item.sample.origin.id);

        if (item.readable && (pairs_waits || has_waits))
            watch_for_loss(resolver, batch, &item);
        samples += type == PERF_RECORD_SAMPLE;
        if (repeated)
            resolved->duplicates += type == PERF_RECORD_SAMPLE;
        else if (type == PERF_RECORD_SAMPLE)
            add_sample(resolver, indexed, &item, clock);
        else if (pairs_waits && item.readable &&
                 (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE))
            add_switch(resolver, indexed, &item);
    }
    if (!batch_reader_was_whole(resolver->reader)) {
        resolved->damaged_file = resolved->damaged_file ?: batch->file_name;
        resolved->damaged_bytes += chunk_end(&batch->chunk) - batch->chunk.offset;
        resolved->damaged_samples +=
            batch->chunk.header.count - MIN(samples, batch->chunk.header.count);
        array_push(&resolved->losses,
                   (struct tape_gap){batch->chunk.header.first_ns, batch->chunk.header.last_ns});
    }
    return true;
}
