#include "report/select/scan.h"

#include <stdatomic.h>

#include "format/support/parallel.h"
#include "format/support/text.h"

/* Each worker has its own sums, so more would cost more memory than they save time. */
enum { MAX_WORKERS = 8 };

struct worker {
    struct scan *scan;
    struct chunk_unpacker *unpacker;
    struct sample_block block;
    struct error err;
    bool failed;

    u64_array event_samples; /* by the rows of the current input */
    struct amount idle;
    ARRAY(struct amount) by_stack;
    ARRAY(struct tally) tallies;
    struct id_map tally_numbers;
};

struct scan {
    const struct sieve *sieve;
    const struct input *input;
    bool waits; /* in any input so far */
    atomic_size_t next_worker, next_block;
    struct worker *workers[MAX_WORKERS];
    size_t worker_count;
};

struct scan *scan_new(const struct sieve *sieve)
{
    struct scan *scan = NEW(struct scan);

    scan->sieve = sieve;
    scan->worker_count = MIN(usable_cores(), MAX_WORKERS);
    for (size_t i = 0; i < scan->worker_count; i++) {
        scan->workers[i] = NEW(struct worker);
        scan->workers[i]->scan = scan;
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
        array_free(&worker->by_stack);
        array_free(&worker->tallies);
        id_map_free(&worker->tally_numbers);
        free(worker);
    }
    free(scan);
}

/* Where stacks are all that tallies differ by, the sums by stack are the tallies. */
static bool needs_tallies(const struct scan *scan)
{
    return scan->waits || scan->sieve->keys & ~BY_STACK;
}

static void add_tally(struct worker *worker, struct tally tally)
{
    uint64_t key = (uint64_t)tally.thread << 32 | tally.stack;
    uint32_t tag = tally.cpu << 2 | tally.state;
    uint32_t number = id_map_get(&worker->tally_numbers, key, tag);

    if (number) {
        amount_add(&worker->tallies.items[number - 1].amount, tally.amount);
        return;
    }
    array_push(&worker->tallies, tally);
    id_map_set(&worker->tally_numbers, key, tag, (uint32_t)worker->tallies.count);
}

static void add_block(struct worker *worker)
{
    /* Copies, which the compiler knows that the stores below leave alone. */
    const struct sieve sieve = *worker->scan->sieve;
    const struct sample_block block = worker->block;
    struct amount *by_stack = worker->by_stack.items;
    bool tallied = needs_tallies(worker->scan);

    for (size_t i = 0; i < block.count; i++) {
        struct sample sample;
        enum verdict verdict = sieve_sample(&sieve, &block, i, &sample);

        if (verdict == SAMPLE_REJECTED)
            continue;

        struct amount amount = {1, sample.weight};

        amount_add(verdict == SAMPLE_IDLE ? &worker->idle : &by_stack[sample.stack], amount);
        if (tallied && verdict == SAMPLE_SELECTED)
            add_tally(worker,
                      (struct tally){
                          .stack = sieve.keys & BY_STACK ? sample.stack : 0,
                          .thread = sieve.keys & (BY_THREAD | BY_THREAD_NAME) ? sample.thread : 0,
                          .cpu = sieve.keys & BY_CPU ? sample.cpu : 0,
                          .state = sample.state,
                          .amount = amount,
                      });
    }
    if (!(sieve.columns & COLUMN_BIT(COLUMN_EVENT)))
        worker->event_samples.items[sieve.event] += block.count;
    else
        for (size_t i = 0; i < block.count; i++)
            worker->event_samples.items[block.columns[COLUMN_EVENT][i]]++;
}

static void work(void *context)
{
    struct scan *scan = context;
    struct worker *worker = scan->workers[scan->next_worker++];
    const struct profile_reader *reader = scan->input->reader;

    array_extend(&worker->by_stack, scan->sieve->profile->stacks.count);
    array_extend(&worker->event_samples, scan->input->tables->events.count);
    for (size_t index; (index = scan->next_block++) < profile_reader_block_count(reader);) {
        worker->failed = !profile_reader_block(reader, index, scan->sieve->columns,
                                               worker->unpacker, &worker->block, &worker->err);
        if (worker->failed)
            break;
        add_block(worker);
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
    size_t block_count = profile_reader_block_count(input->reader);

    array_extend(&selection->event_samples, selection->profile.events.count);
    scan->input = input;
    scan->waits |= scan->sieve->waits;
    scan->next_worker = scan->next_block = 0;
    parallel_run(MIN(scan->worker_count, block_count), work, scan);
    for (size_t i = 0; i < scan->next_worker; i++) {
        if (scan->workers[i]->failed) {
            *err = scan->workers[i]->err;
            return false;
        }
        count_events(scan->workers[i], input, selection);
    }
    return true;
}

void scan_finish(struct scan *scan, struct selection *selection)
{
    struct worker *first = scan->workers[0];

    array_extend(&selection->by_stack, selection->profile.stacks.count);
    for (size_t i = 0; i < scan->worker_count; i++) {
        const struct worker *worker = scan->workers[i];

        amount_add(&selection->idle, worker->idle);
        for (size_t stack = 0; stack < worker->by_stack.count; stack++) {
            amount_add(&selection->by_stack.items[stack], worker->by_stack.items[stack]);
            amount_add(&selection->total, worker->by_stack.items[stack]);
        }
        if (worker != first)
            array_each (tally, &worker->tallies)
                add_tally(first, *tally);
    }
    if (needs_tallies(scan)) {
        array_each (tally, &first->tallies)
            array_push(&selection->tallies, *tally);
    } else if (scan->sieve->keys) {
        for (uint32_t stack = 0; stack < selection->by_stack.count; stack++)
            if (selection->by_stack.items[stack].samples)
                array_push(&selection->tallies,
                           (struct tally){stack, .amount = selection->by_stack.items[stack]});
    } else if (selection->total.samples) {
        array_push(&selection->tallies, (struct tally){.amount = selection->total});
    }
}
