#include "convert/assemble/traced_waits.h"

#include "convert/assemble/sorter.h"
#include "convert/assemble/wake_stacks.h"
#include "format/support/units.h"

#define SORT_MEMORY_BYTES (32 * MIB)
/* The kernel stamps a sample a little after the BPF program has read the clock. */
#define CLOCK_SLACK_NS NS_PER_MS

/* It goes to a file, and has no padding. */
struct entry {
    uint64_t waiter; /* its pid and tid */
    uint64_t time_ns, blocked_ns, ready_ns;
    uint32_t thread, stack, cpu;
    uint32_t waker_stack; /* of one outside the target */
    uint32_t blocked_weight_us, ready_weight_us;
    uint32_t cut;
    uint16_t flags, syscall;
};

struct traced_waits {
    struct assembly *assembly;
    const struct indexed_recording *indexed;
    uint32_t event;
    struct sorter *sorter;
    struct wake_stacks stacks;
    struct sample_block samples;
    /* Of the current waiter. An entry without a thread is none. */
    struct entry waker, open, open_waker;
};

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return COMPARE(a->waiter, b->waiter) ?: COMPARE(a->time_ns, b->time_ns) ?: memcmp(a, b, sizeof *a);
}

struct traced_waits *traced_waits_new(struct assembly *assembly,
                                      const struct indexed_recording *indexed, uint32_t event)
{
    struct traced_waits *waits = NEW(struct traced_waits);

    *waits =
        (struct traced_waits){assembly,
                              indexed,
                              event,
                              sorter_new(sizeof(struct entry), compare_entries, SORT_MEMORY_BYTES),
                              {&assembly->tree, indexed}};
    return waits;
}

void traced_waits_free(struct traced_waits *waits)
{
    if (!waits)
        return;
    sorter_free(waits->sorter);
    wake_stacks_free(&waits->stacks);
    sample_block_free(&waits->samples);
    free(waits);
}

static uint64_t ns_of(uint64_t us)
{
    return MIN(us, UINT64_MAX / NS_PER_US) * NS_PER_US;
}

bool traced_waits_add(struct traced_waits *waits, const struct wait_sample *sample,
                      struct error *err)
{
    const struct sampled_thread *thread =
        thread_table_at(&waits->assembly->threads, sample->thread);
    const struct wait_record *record = &sample->record;
    struct entry entry = {(uint64_t)thread->pid << 32 | thread->tid,
                          sample->time_ns,
                          .thread = sample->thread,
                          .stack = sample->stack,
                          .cpu = sample->cpu,
                          .cut = sample->cut,
                          .flags = record->flags};

    if (record->flags & RECORD_IS_WAKER) {
        entry.waiter = (uint64_t)record->waiter.pid << 32 | record->waiter.tid;
    } else {
        entry.ready_ns = MIN(ns_of(record->ready_us), entry.time_ns);
        entry.blocked_ns = MIN(ns_of(record->blocked_us), entry.time_ns - entry.ready_ns);
        entry.blocked_weight_us = record->blocked_weight_us;
        entry.ready_weight_us = record->ready_weight_us;
        entry.syscall = record->syscall;
        entry.waker_stack = wake_stacks_of_chain(
            &waits->stacks, wait_record_waker_chain(record, sample->record_bytes));
    }
    return sorter_add(waits->sorter, &entry, err);
}

static uint64_t start_of(const struct entry *wait)
{
    return wait->time_ns - wait->ready_ns - wait->blocked_ns;
}

/* The time in which a thread was blocked, or ready. */
struct part {
    enum sample_state state;
    uint64_t start_ns, end_ns, weight_ns;
    uint64_t fields[WAIT_FIELD_END];
};

static void add_part(struct traced_waits *waits, const struct entry *wait, struct part part)
{
    const struct recording *recording = waits->indexed->recording;
    uint64_t start_ns = MAX(part.start_ns, recording->first_ns);
    uint64_t end_ns = MIN(part.end_ns, recording->last_ns);

    if (end_ns < start_ns || (end_ns == start_ns && !part.weight_ns))
        return;
    if (part.start_ns < start_ns)
        part.fields[WAIT_FIELD_FLAGS] |= WAIT_BEGAN_EARLIER;
    part.fields[WAIT_FIELD_LENGTH] = part.weight_ns ? MAX(end_ns - start_ns, NS_PER_US) : 0;
    part.fields[WAIT_FIELD_SYSCALL] = wait->syscall;
    assembly_count_cut(waits->assembly, waits->indexed, waits->event, wait->cut);

    const uint64_t values[COLUMN_END] = {
        [COLUMN_TIME] = indexed_recording_profile_time(waits->indexed, start_ns),
        [COLUMN_THREAD] = wait->thread,
        [COLUMN_CPU] = wait->cpu,
        [COLUMN_STACK] = wake_stacks_without_tracer(&waits->stacks, wait->stack),
        [COLUMN_EVENT] = waits->event,
        [COLUMN_WEIGHT] = part.weight_ns ?: end_ns - start_ns,
        [COLUMN_STATE] = part.state,
    };

    sample_block_add(&waits->samples, values);
    for (size_t slot = 0; slot < WAIT_FIELD_END; slot++)
        sample_block_set_field(&waits->samples, slot, part.fields[slot]);
}

static void describe_waker(struct traced_waits *waits, const struct entry *wait,
                           const struct entry *waker, uint64_t *fields)
{
    bool is_of_target = wait->flags & RECORD_WAKER_WAS_SENT;

    if (is_of_target && (!waker->thread || waker->time_ns + CLOCK_SLACK_NS < start_of(wait)))
        return;

    struct wake wake =
        wake_stacks_judge(&waits->stacks, is_of_target ? waker->stack : wait->waker_stack);

    if (wake.type == WAKER_THREAD && !is_of_target)
        wake.type = WAKER_OTHER_PROCESS;
    fields[WAIT_FIELD_WAKER] = wake.type;
    fields[WAIT_FIELD_WAKER_THREAD] = wake.type == WAKER_THREAD ? waker->thread : 0;
    fields[WAIT_FIELD_WAKER_STACK] = wake.stack;
}

/* The last part lasts until `end_ns`. */
static void add_wait(struct traced_waits *waits, const struct entry *wait,
                     const struct entry *waker, uint64_t end_ns)
{
    uint64_t ready_since_ns = wait->time_ns - wait->ready_ns;
    bool has_blocked = wait->flags & RECORD_HAS_BLOCKED, has_ready = wait->flags & RECORD_HAS_READY;
    struct part blocked = {STATE_BLOCKED, start_of(wait), ready_since_ns,
                           ns_of(wait->blocked_weight_us)};
    struct part ready = {STATE_PREEMPTED, ready_since_ns, end_ns, ns_of(wait->ready_weight_us)};

    if (wait->flags & RECORD_BEGAN_EARLIER)
        (has_blocked ? &blocked : &ready)->start_ns = 0;
    if (wait->flags & RECORD_IS_OPEN) {
        (has_ready ? &ready : &blocked)->end_ns = end_ns;
        (has_ready ? &ready : &blocked)->fields[WAIT_FIELD_FLAGS] = WAIT_IS_OPEN;
    }
    if (wait->flags & RECORD_IS_THROTTLED)
        ready.fields[WAIT_FIELD_FLAGS] |= WAIT_IS_THROTTLED;
    if (has_blocked) {
        describe_waker(waits, wait, waker, blocked.fields);
        add_part(waits, wait, blocked);
    }
    if (has_ready)
        add_part(waits, wait, ready);
}

/* Had it ended, there would be a sample of that; unless that is among the lost. */
static void end_waiter(struct traced_waits *waits)
{
    const struct recording *recording = waits->indexed->recording;
    const struct entry *open = &waits->open;
    uint64_t end_ns = recording->last_ns;

    if (open->thread) {
        const struct thread_span *span =
            thread_table_at(&waits->assembly->threads, open->thread)->span;

        if (span)
            end_ns = MIN(end_ns, waits->indexed->timeline->lifetimes.items[span->lifetime].exit_ns);
        if (gap_within(recording->sample_gaps.items, recording->sample_gaps.count, open->time_ns,
                       end_ns))
            end_ns = open->time_ns;
        add_wait(waits, open, &waits->open_waker, end_ns);
    }
    waits->open = waits->waker = (struct entry){0};
}

/* A wait is listed at each rotation that finds it open, and its last sample holds. */
static void take(struct traced_waits *waits, const struct entry *entry)
{
    const struct entry *open = &waits->open;

    if (entry->flags & RECORD_IS_WAKER) {
        waits->waker = *entry;
        return;
    }
    if (open->thread && start_of(entry) >= open->time_ns)
        add_wait(waits, open, &waits->open_waker, open->time_ns);
    waits->open = (struct entry){0};
    if (entry->flags & RECORD_IS_OPEN) {
        waits->open = *entry;
        waits->open_waker = waits->waker;
    } else {
        add_wait(waits, entry, &waits->waker, entry->time_ns);
        waits->waker = (struct entry){0};
    }
}

static bool flush(struct traced_waits *waits, struct error *err)
{
    assembly_add_samples(waits->assembly, waits->indexed, &waits->samples);
    waits->samples.count = 0;
    return assembly_write_blocks(waits->assembly, false, err);
}

bool traced_waits_finish(struct traced_waits *waits, struct error *err)
{
    struct recording *recording = waits->indexed->recording;
    struct entry entry;
    uint64_t waiter = 0;
    bool done = false;

    recording->sample_gaps.count =
        gaps_merge(recording->sample_gaps.items, recording->sample_gaps.count);
    while (sorter_next(waits->sorter, &entry, &done, err) && !done) {
        if (entry.waiter != waiter)
            end_waiter(waits);
        waiter = entry.waiter;
        take(waits, &entry);
        if (waits->samples.count >= SAMPLE_BLOCK_MAX && !flush(waits, err))
            return false;
    }
    if (!done)
        return false;
    end_waiter(waits);
    if (waits->stacks.lacked_names)
        recording_note(recording,
                       string_copy("the kernel's functions have no names, so an interrupt "
                                   "cannot be told from a thread, and wakers are unknown."));
    return flush(waits, err);
}
