#include "convert/assemble/second_pass.h"

#include <stdatomic.h>

#include "convert/assemble/traced_waits.h"
#include "convert/assemble/waits.h"
#include "format/support/parallel.h"
#include "format/support/units.h"

/* Small batches are taken several at a time, so that threads rarely wait for their turn. */
#define TASK_BYTES (512 * KIB)
/* A resolver's tree only saves work. Past this size it starts again, which bounds memory. */
enum { MAX_RESOLVER_NODES = 1 << 21 };

struct task_list {
    struct second_pass *pass;
    const struct indexed_recording *indexed;
    uint32_t *event_rows;
    struct waits *waits;               /* or NULL */
    struct traced_waits *traced_waits; /* likewise */
    ARRAY(size_t) first_batches;       /* of each task, and then the end */
    atomic_size_t next_task;
    struct turnstile joining, writing;
    atomic_bool failed;
    struct error *err; /* set by whoever sets `failed` */
};

struct worker {
    struct resolver *resolver;
    struct location_tree_copies stack_rows;
    u32_array thread_rows;
    uint64_t bytes;
};

static void worker_free(struct worker *worker)
{
    resolver_free(worker->resolver);
    location_tree_copies_free(&worker->stack_rows);
    array_free(&worker->thread_rows);
    *worker = (struct worker){0};
}

static inline uint32_t thread_row(struct assembly *assembly, struct worker *worker, uint64_t own)
{
    uint32_t *row = &worker->thread_rows.items[own];

    if (!*row)
        *row = assembly_thread_row(assembly, resolver_thread(worker->resolver, (uint32_t)own));
    return *row;
}

static inline uint32_t stack_row(struct assembly *assembly, struct worker *worker, uint64_t own)
{
    struct location_tree_copies *copies = &worker->stack_rows;

    if (own < copies->nodes.count && copies->nodes.items[own])
        return copies->nodes.items[own];
    return location_tree_copy(&assembly->tree, &worker->resolver->tree, (uint32_t)own, copies);
}

static void join_counts(struct recording *recording, const struct resolved *resolved)
{
    struct profile_health *health = &recording->health;

    recording->damaged_file = recording->damaged_file ?: resolved->damaged_file;
    health->sampled_ns += resolved->sampled_ns;
    health->idle_samples += resolved->idle_samples;
    health->duplicates += resolved->duplicates;
    health->lost_is_upper_bound |= health->duplicates && health->samples_lost;
    health->samples_unpaired += resolved->unpaired;
    health->samples_damaged += resolved->damaged_samples;
    health->damaged_bytes += resolved->damaged_bytes;
    array_each (loss, &resolved->losses)
        array_push(&recording->sample_gaps, *loss);
}

static void join_texts(struct assembly *assembly, const struct resolver *resolver,
                       const struct tape_header *header)
{
    const struct sample_block *samples = &resolver->resolved.samples;

    for (size_t i = 0; resolver->texts.entries.count && i < samples->count; i++) {
        const sample_field_list *fields =
            &header->events.items[samples->columns[COLUMN_EVENT][i]].fields;

        for (size_t slot = 0; slot < MIN(fields->count, samples->field_count); slot++) {
            uint64_t *value = &samples->fields[slot][i];

            if (fields->items[slot].type == VALUE_TEXT && *value)
                *value = assembly_text_number(assembly, resolver->texts.entries.items[*value - 1]);
        }
    }
}

static bool join(struct task_list *tasks, struct worker *worker, struct error *err)
{
    struct second_pass *pass = tasks->pass;
    struct assembly *assembly = pass->assembly;
    struct resolved *resolved = &worker->resolver->resolved;
    uint64_t **columns = resolved->samples.columns;
    uint64_t percent = pass->bytes_done * 100 / pass->bytes_in_all;
    bool ok = true;

    join_texts(assembly, worker->resolver, &tasks->indexed->recording->header);
    array_extend(&worker->thread_rows, worker->resolver->threads.entries.count + 1);
    for (size_t i = 0; i < resolved->samples.count; i++) {
        columns[COLUMN_THREAD][i] = thread_row(assembly, worker, columns[COLUMN_THREAD][i]);
        columns[COLUMN_STACK][i] = stack_row(assembly, worker, columns[COLUMN_STACK][i]);
        columns[COLUMN_EVENT][i] = tasks->event_rows[columns[COLUMN_EVENT][i]];
        assembly_count_cut(assembly, tasks->indexed, (uint32_t)columns[COLUMN_EVENT][i],
                           resolved->cuts.items[i]);
    }
    assembly_add_samples(assembly, tasks->indexed, &resolved->samples);
    array_each (mark, &resolved->marks) {
        mark->thread = thread_row(assembly, worker, mark->thread);
        mark->stack = stack_row(assembly, worker, mark->stack);
        ok = ok && waits_add(tasks->waits, mark, err);
    }
    array_each (wait, &resolved->waits) {
        wait->thread = thread_row(assembly, worker, wait->thread);
        wait->stack = stack_row(assembly, worker, wait->stack);
        if (wait->record.flags & RECORD_IS_PLACE)
            ok = ok && (!tasks->waits || waits_add_place(tasks->waits, wait, err));
        else
            ok = ok && traced_waits_add(tasks->traced_waits, wait, err);
    }
    join_counts(tasks->indexed->recording, resolved);
    pass->bytes_done += worker->bytes;
    if (pass->bytes_done * 100 / pass->bytes_in_all > percent)
        console_progress(pass->console, "samples",
                         (double)pass->bytes_done / (double)pass->bytes_in_all);
    return ok;
}

static bool resolve(struct task_list *tasks, size_t task, struct worker *worker, struct error *err)
{
    const struct batch *batches = tasks->indexed->recording->batches.items;

    if (worker->resolver && worker->resolver->tree.nodes.count > MAX_RESOLVER_NODES)
        worker_free(worker);
    if (!worker->resolver)
        worker->resolver = resolver_new(tasks->pass->modules, tasks->pass->tables);
    resolver_clear(worker->resolver);
    worker->bytes = 0;
    for (size_t i = tasks->first_batches.items[task]; i < tasks->first_batches.items[task + 1];
         i++) {
        worker->bytes += batches[i].chunk.payload_bytes;
        if (!resolver_add_batch(worker->resolver, tasks->indexed, &batches[i], err))
            return false;
    }
    return true;
}

static void work(void *context)
{
    struct task_list *tasks = context;
    struct assembly *assembly = tasks->pass->assembly;
    struct worker worker = {0};
    struct buffer chunks = {0};
    struct error err;

    /* A task that was taken passes both turnstiles even after a failure, or the next would wait. */
    for (size_t task;
         !tasks->failed && (task = tasks->next_task++) + 1 < tasks->first_batches.count;) {
        bool ok = resolve(tasks, task, &worker, &err);

        turnstile_enter(&tasks->joining, task);
        ok = ok && join(tasks, &worker, &err);

        struct full_blocks full = assembly_take_blocks(assembly, false);

        turnstile_leave(&tasks->joining);
        chunks.size = 0;
        assembly_pack_blocks(assembly, &full, &chunks);
        turnstile_enter(&tasks->writing, task);
        if (!tasks->failed &&
            !(ok && profile_writer_put(assembly->writer, buffer_bytes(&chunks), &err))) {
            *tasks->err = err;
            tasks->failed = true;
        }
        turnstile_leave(&tasks->writing);
    }
    buffer_free(&chunks);
    worker_free(&worker);
}

bool second_pass_run(struct second_pass *pass, const struct indexed_recording *indexed,
                     struct error *err)
{
    const struct recording *recording = indexed->recording;
    const struct tape_event *off_cpu = recording_off_cpu_event(recording);
    struct task_list tasks = {pass,
                              indexed,
                              assembly_event_rows(pass->assembly, indexed),
                              .joining = TURNSTILE_INIT,
                              .writing = TURNSTILE_INIT,
                              .err = err};
    uint64_t task_bytes = TASK_BYTES;

    if (off_cpu)
        tasks.waits = waits_new(pass->assembly, indexed,
                                tasks.event_rows[off_cpu - recording->header.events.items]);
    for (size_t i = 0; i < recording->header.events.count && !tasks.traced_waits; i++)
        if (recording->header.events.items[i].role == EVENT_WAITS)
            tasks.traced_waits = traced_waits_new(pass->assembly, indexed, tasks.event_rows[i]);
    for (size_t i = 0; i < recording->batches.count; i++) {
        if (task_bytes >= TASK_BYTES) {
            array_push(&tasks.first_batches, i);
            task_bytes = 0;
        }
        task_bytes += recording->batches.items[i].chunk.payload_bytes;
    }
    array_push(&tasks.first_batches, recording->batches.count);
    parallel_run(MIN(pass->jobs, tasks.first_batches.count - 1), work, &tasks);

    bool ok = !tasks.failed && (!tasks.waits || waits_finish(tasks.waits, err)) &&
              (!tasks.traced_waits || traced_waits_finish(tasks.traced_waits, err));

    traced_waits_free(tasks.traced_waits);
    waits_free(tasks.waits);
    array_free(&tasks.first_batches);
    free(tasks.event_rows);
    return ok;
}
