#include "convert/resolve/double_coverage.h"

#include <stdatomic.h>

#include "convert/input/batch.h"
#include "format/support/parallel.h"

struct sighting {
    uint64_t thread; /* a lifetime; or with the top bit set, a pid and a tid */
    uint32_t cpu_and_event;
    uint64_t id;
};

struct scan {
    struct indexed_recording *indexed;
    atomic_size_t next_batch;
    pthread_mutex_t lock;
    struct id_map row_by_thread; /* to a row of `lowest_ids`, from 1 */
    u64_array lowest_ids;
};

static void compare_with_lowest(struct scan *scan, const struct sighting *seen)
{
    uint32_t row = id_map_get(&scan->row_by_thread, seen->thread, seen->cpu_and_event);

    if (!row) {
        array_push(&scan->lowest_ids, seen->id);
        id_map_set(&scan->row_by_thread, seen->thread, seen->cpu_and_event,
                   (uint32_t)scan->lowest_ids.count);
        return;
    }

    uint64_t *lowest = &scan->lowest_ids.items[row - 1];

    if (*lowest != seen->id)
        id_map_set(&scan->indexed->redundant_ids, MAX(*lowest, seen->id), 0, 1);
    *lowest = MIN(*lowest, seen->id);
}

static struct sighting sighting_of(const struct indexed_recording *indexed,
                                   const struct batch_item *item)
{
    const struct record_origin *origin = &item->sample.origin;
    struct task task =
        timeline_task_at(indexed->timeline, origin->pid, origin->tid, origin->time_ns);
    uint32_t event = (uint32_t)(item->event - indexed->recording->header.events.items);

    return (struct sighting){
        task.thread ? task.thread->lifetime
                    : UINT64_C(1) << 63 | (uint64_t)origin->pid << 32 | origin->tid,
        origin->cpu << 16 | event,
        origin->id,
    };
}

static void scan_batches(void *context)
{
    struct scan *scan = context;
    const struct recording *recording = scan->indexed->recording;
    struct batch_reader *reader = batch_reader_new();
    ARRAY(struct sighting) sightings = {0};
    struct batch_item item;
    struct error reported_in_second_pass;

    for (size_t index; (index = scan->next_batch++) < recording->batches.count;) {
        batch_reader_open(reader, recording, &recording->batches.items[index],
                          &reported_in_second_pass);
        sightings.count = 0;
        while (batch_reader_next(reader, &item))
            if (item.readable && item.sample.origin.tid != UINT32_MAX &&
                (item.record.type == PERF_RECORD_SAMPLE || item.record.type == PERF_RECORD_SWITCH))
                array_push(&sightings, sighting_of(scan->indexed, &item));
        pthread_mutex_lock(&scan->lock);
        array_each (seen, &sightings)
            compare_with_lowest(scan, seen);
        pthread_mutex_unlock(&scan->lock);
    }
    array_free(&sightings);
    batch_reader_free(reader);
}

void double_coverage_find(struct indexed_recording *indexed, size_t jobs)
{
    const struct tape_header *header = &indexed->recording->header;
    struct scan scan = {indexed, .lock = PTHREAD_MUTEX_INITIALIZER};

    /* A command is opened once, before it has any thread but the first. */
    if (header->method != ATTACH_INHERIT || header->target_kind == TARGET_COMMAND)
        return;
    parallel_run(MIN(jobs, indexed->recording->batches.count), scan_batches, &scan);
    id_map_free(&scan.row_by_thread);
    array_free(&scan.lowest_ids);
}
