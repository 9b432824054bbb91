#include "convert/resolve/jit_delay.h"

#include <stdatomic.h>

#include "convert/input/batch.h"
#include "format/support/parallel.h"

struct scan {
    const struct indexed_recording *indexed;
    atomic_size_t next_batch;
};

static void show_sample(const struct indexed_recording *indexed, const struct kernel_sample *sample)
{
    const struct timeline *timeline = indexed->timeline;
    const struct record_origin *origin = &sample->origin;
    const struct process *process =
        timeline_task_at(timeline, origin->pid, origin->tid, origin->time_ns).process;
    const struct jit_process *jit =
        process ? indexed->processes[process - timeline->processes.items].jit : NULL;

    if (jit)
        jit_see_sample(jit, origin->time_ns, sample->ip);
}

static void scan_batches(void *context)
{
    struct scan *scan = context;
    const struct recording *recording = scan->indexed->recording;
    struct batch_reader *reader = batch_reader_new();
    struct batch_item item;
    struct error reported_in_second_pass;

    for (size_t index; (index = scan->next_batch++) < recording->batches.count;) {
        batch_reader_open(reader, recording, &recording->batches.items[index],
                          &reported_in_second_pass);
        while (batch_reader_next(reader, &item))
            if (item.readable && item.record.type == PERF_RECORD_SAMPLE)
                show_sample(scan->indexed, &item.sample);
    }
    batch_reader_free(reader);
}

void jit_delay_measure(const struct indexed_recording *indexed, size_t jobs)
{
    struct scan scan = {indexed};

    if (jit_needs_samples(indexed->jit))
        parallel_run(MIN(jobs, indexed->recording->batches.count), scan_batches, &scan);
}
