#include "report/select/scan.h"

#include <stdatomic.h>

#include "format/support/parallel.h"
#include "format/support/text.h"
#include "report/select/row_sums.h"
#include "report/source/lookup.h"

/* Each worker has its own sums, so more would cost more memory than they save time. */
enum { MAX_WORKERS = 8 };

struct worker {
    struct chunk_unpacker *unpacker;
    struct sample_block block;
    struct error err;
    bool failed;

    u64_array event_samples; /* by the rows of the current input */
    struct amount idle;
    struct wait_totals waits;
    u64_array idle_ns;
    struct row_sums by_stack, by_thread; /* row 0 collects what was not selected */
    bucket_array buckets;
    struct id_map bucket_numbers;
};

struct scan {
    const struct sample_filter *filter;
    const struct input *input;
    bool waits; /* in any input so far */
    atomic_size_t next_worker, next_block;
    struct worker *workers[MAX_WORKERS];
    size_t worker_count;
};

struct scan *scan_new(const struct sample_filter *filter)
{
    struct scan *scan = NEW(struct scan);

    scan->filter = filter;
    scan->worker_count = MIN(usable_cores(), MAX_WORKERS);
    for (size_t i = 0; i < scan->worker_count; i++) {
        scan->workers[i] = NEW(struct worker);
        scan->workers[i]->unpacker = chunk_unpacker_new();
    }
    return scan;
}

void scan_free(struct scan *scan)
{
    for (size_t i = 0; i < scan->worker_count; i++) {
        struct worker *worker = scan->workers[i];

        chunk_unpacker_free(worker->unpacker);
        sample_block_free(&worker->block);
        array_free(&worker->event_samples);
        array_free(&worker->idle_ns);
        row_sums_free(&worker->by_stack);
        row_sums_free(&worker->by_thread);
        array_free(&worker->buckets);
        id_map_free(&worker->bucket_numbers);
        free(worker);
    }
    free(scan);
}

/* Where stacks are all that buckets differ by, the sums by stack are the buckets. */
static bool needs_buckets(const struct scan *scan)
{
    return scan->waits || scan->filter->keys & ~BY_CODE;
}

static inline void add_bucket(struct worker *worker, struct bucket bucket)
{
    uint64_t key = (uint64_t)bucket.thread << 32 | bucket.stack;
    uint32_t tag = bucket.cpu << 2 | bucket.state;
    uint32_t number = id_map_get(&worker->bucket_numbers, key, tag);

    if (number) {
        amount_add(&worker->buckets.items[number - 1].amount, bucket.amount);
        return;
    }
    array_push(&worker->buckets, bucket);
    id_map_set(&worker->bucket_numbers, key, tag, (uint32_t)worker->buckets.count);
}

static void add_to_buckets(struct worker *worker, const struct sample_filter *filter)
{
    uint64_t *const *columns = worker->block.columns;
    unsigned keys = filter->keys;

    for (size_t i = 0; i < worker->block.count; i++)
        if (columns[COLUMN_STACK][i])
            add_bucket(worker,
                       (struct bucket){
                           .stack = keys & BY_CODE ? (uint32_t)columns[COLUMN_STACK][i] : 0,
                           .thread = keys & (BY_THREAD | BY_THREAD_NAME)
                                         ? (uint32_t)columns[COLUMN_THREAD][i]
                                         : 0,
                           .cpu = keys & BY_CPU ? (uint32_t)columns[COLUMN_CPU][i] : 0,
                           .state = filter->waits ? (enum sample_state)columns[COLUMN_STATE][i]
                                                  : STATE_RUNNING,
                           .amount = amount_of_row(&worker->block, i),
                       });
}

static void add_to_threads(struct worker *worker, const struct scan *scan)
{
    const struct sample_block *block = &worker->block;
    uint64_t *threads = block->columns[COLUMN_THREAD];
    const uint64_t *stacks = block->columns[COLUMN_STACK];

    for (size_t i = 0; i < block->count; i++)
        threads[i] = stacks[i] ? threads[i] : 0;
    row_sums_add(&worker->by_thread, scan->filter->profile->threads.count, threads, block);
}

static void add_to_kinds(struct worker *worker)
{
    const struct sample_block *block = &worker->block;

    for (size_t i = 0; i < block->count; i++) {
        uint64_t ns = amount_of_row(block, i).weight;

        if (!block->columns[COLUMN_STACK][i] || block->columns[COLUMN_STATE][i] == STATE_RUNNING)
            continue;
        worker->waits.by_kind[wait_kind_at(block, i)] += ns;
        worker->waits.throttled += block->fields[WAIT_FIELD_FLAGS][i] & WAIT_IS_THROTTLED ? ns : 0;
    }
}

static void add_to_idle_places(struct worker *worker, const struct sample_filter *filter)
{
    const struct profile *profile = filter->profile;

    array_extend(&worker->idle_ns, profile->functions.count);
    for (size_t i = 0; i < worker->block.count; i++) {
        uint64_t stack = worker->block.fields[JUDGED_IDLE][i];
        uint32_t own_part = filter->wait_filter.stacks.rows.items[stack].own_part;
        uint32_t frame = frame_holder(profile, profile->stacks.items[own_part].frame);

        worker->idle_ns.items[profile->frames.items[frame].function] +=
            stack ? amount_of_row(&worker->block, i).weight : 0;
    }
}

static void add_block(struct worker *worker, const struct scan *scan)
{
    const struct sample_filter *filter = scan->filter;
    struct sample_block *block = &worker->block;

    if (filter->columns & COLUMN_BIT(COLUMN_EVENT))
        for (size_t i = 0; i < block->count; i++)
            worker->event_samples.items[block->columns[COLUMN_EVENT][i]]++;
    else
        worker->event_samples.items[filter->event] += block->count;
    sample_filter_apply(filter, block, &worker->idle);
    row_sums_add(&worker->by_stack, filter->profile->stacks.count, block->columns[COLUMN_STACK],
                 block);
    if (filter->waits)
        add_to_kinds(worker);
    if (filter->waits && filter->without_idle_waits)
        add_to_idle_places(worker, filter);
    if (filter->keys == BY_THREAD && !filter->waits)
        add_to_threads(worker, scan);
    else if (needs_buckets(scan))
        add_to_buckets(worker, filter);
}

static void work(void *context)
{
    struct scan *scan = context;
    struct worker *worker = scan->workers[scan->next_worker++];

    array_extend(&worker->event_samples, scan->input->tables->events.count);
    for (size_t index; (index = scan->next_block++) < input_block_count(scan->input);) {
        worker->failed = !input_read_block(scan->input, index, scan->filter->columns,
                                           worker->unpacker, &worker->block, &worker->err);
        if (worker->failed)
            break;
        add_block(worker, scan);
    }
}

static void count_events(struct worker *worker, const struct input *input,
                         struct selection *selection)
{
    const struct profile *merged = &selection->profile;

    for (size_t own = 1; own < worker->event_samples.count; own++) {
        size_t row = 1;

        while (!same_string(merged->events.items[row].name, input->tables->events.items[own].name))
            row++;
        selection->event_samples.items[row] += worker->event_samples.items[own];
    }
    worker->event_samples.count = 0;
}

bool scan_input(struct scan *scan, const struct input *input, struct selection *selection,
                struct error *err)
{
    size_t block_count = input_block_count(input);

    array_extend(&selection->event_samples, selection->profile.events.count);
    scan->input = input;
    scan->waits |= scan->filter->waits;
    scan->next_worker = scan->next_block = 0;
    parallel_run(MIN(scan->worker_count, block_count), work, scan);
    for (size_t i = 0; i < scan->next_worker; i++) {
        if (scan->workers[i]->failed) {
            *err = scan->workers[i]->err;
            return false;
        }
        count_events(scan->workers[i], input, selection);
    }
    /* A store has filtered its rows, and counted the samples before that. */
    for (size_t i = 0; input->sums && i < input->sums->event_samples.count; i++)
        selection->event_samples.items[i] = input->sums->event_samples.items[i];
    return true;
}

static void join_buckets(struct scan *scan, struct selection *selection)
{
    struct worker *first = scan->workers[0];

    for (size_t i = 0; i < scan->worker_count; i++) {
        const struct worker *worker = scan->workers[i];

        amount_add(&selection->idle, worker->idle);
        for (size_t kind = 0; kind < WAIT_KIND_END; kind++)
            selection->waits.by_kind[kind] += worker->waits.by_kind[kind];
        array_extend(&selection->idle_ns, worker->idle_ns.count);
        for (size_t function = 0; function < worker->idle_ns.count; function++)
            selection->idle_ns.items[function] += worker->idle_ns.items[function];
        selection->waits.throttled += worker->waits.throttled;
        for (size_t k = 0; worker != first && k < worker->buckets.count; k++)
            add_bucket(first, worker->buckets.items[k]);
        for (uint32_t thread = 1; thread < selection->profile.threads.count; thread++)
            if (row_sums_at(&worker->by_thread, thread).samples)
                add_bucket(first,
                           (struct bucket){.thread = thread,
                                           .amount = row_sums_at(&worker->by_thread, thread)});
    }
    selection->buckets = first->buckets;
    first->buckets = (bucket_array){0};
}

void scan_finish(struct scan *scan, struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    unsigned unbucketed_keys = needs_buckets(scan) ? 0 : scan->filter->keys;
    uint32_t *stack_of_frame = memory_zeroed(profile->frames.count, sizeof *stack_of_frame);

    join_buckets(scan, selection);
    array_extend(&selection->by_frame, profile->frames.count);
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        uint32_t frame = profile->stacks.items[stack].frame;
        struct amount amount = {0};

        for (size_t i = 0; i < scan->worker_count; i++)
            amount_add(&amount, row_sums_at(&scan->workers[i]->by_stack, stack));
        if (!amount.samples)
            continue;
        amount_add(&selection->total, amount);
        amount_add(&selection->by_frame.items[frame], amount);
        stack_of_frame[frame] = stack;
        if (unbucketed_keys & BY_STACK)
            array_push(&selection->buckets, (struct bucket){stack, .amount = amount});
    }
    for (size_t frame = 1; (unbucketed_keys & BY_CODE) == BY_FRAME && frame < profile->frames.count;
         frame++)
        if (stack_of_frame[frame])
            array_push(
                &selection->buckets,
                (struct bucket){stack_of_frame[frame], .amount = selection->by_frame.items[frame]});
    if (!selection->buckets.count && selection->total.samples)
        array_push(&selection->buckets, (struct bucket){.amount = selection->total});
    free(stack_of_frame);
}
