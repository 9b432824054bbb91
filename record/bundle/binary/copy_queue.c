#include "record/bundle/binary/copy_queue.h"

#include "format/support/sort.h"

void copy_queue_add(struct copy_queue *queue, struct queued_copy queued)
{
    array_push(&queue->list, queued);
    if (queued.span)
        id_map_set(&queue->waiting_spans, (uintptr_t)queued.span, 0, (uint32_t)queue->list.count);
}

void copy_queue_see(struct copy_queue *queue, const struct inode_span *span,
                    const struct tape_mapping *mapping)
{
    uint32_t number = id_map_get(&queue->waiting_spans, (uintptr_t)span, 0);

    if (!number)
        return;

    struct queued_copy *queued = &queue->list.items[number - 1];
    size_t slot = queued->place_count++ % MAX_PLACES;

    queued->places[slot].start = mapping->start;
    queued->places[slot].end = mapping->start + mapping->size;
}

/* Processes are not told apart: their layouts are random, and a mistake costs only a turn. */
static void count_samples(struct copy_queue *queue, struct sampled_addresses *samples)
{
    u64_array sampled = {0};

    sampled_addresses_take_user(samples, &sampled);
    if (!sampled.count)
        return;
    radix_sort(sampled.items, sampled.count, sizeof *sampled.items, 0);
    array_each (queued, &queue->list)
        for (size_t place = 0; place < MIN(queued->place_count, MAX_PLACES); place++)
            queued->sample_count +=
                first_index_where(i, sampled.count, sampled.items[i] >= queued->places[place].end) -
                first_index_where(i, sampled.count,
                                  sampled.items[i] >= queued->places[place].start);
    array_free(&sampled);
}

/* Of files that are equally cold, the small ones go first, so that most get done. */
static int compare_urgency(const struct queued_copy *a, const struct queued_copy *b)
{
    return COMPARE(a->sample_count > 0, b->sample_count > 0)
               ?: COMPARE(b->copy.has_names_done, a->copy.has_names_done)
               ?: COMPARE(a->sample_count, b->sample_count)
               ?: COMPARE(b->copy.file.status.size, a->copy.file.status.size);
}

struct queued_copy *copy_queue_next(struct copy_queue *queue, struct sampled_addresses *samples)
{
    struct queued_copy *next = queue->list.items;

    count_samples(queue, samples);
    array_each (queued, &queue->list)
        if (compare_urgency(queued, next) > 0)
            next = queued;
    return next;
}

struct queued_copy copy_queue_take(struct copy_queue *queue, struct queued_copy *queued)
{
    struct queued_copy taken = *queued;

    *queued = queue->list.items[--queue->list.count];
    if (queued->span)
        id_map_set(&queue->waiting_spans, (uintptr_t)queued->span, 0,
                   (uint32_t)(queued - queue->list.items) + 1);
    id_map_remove(&queue->waiting_spans, (uintptr_t)taken.span, 0);
    return taken;
}

void copy_queue_free(struct copy_queue *queue)
{
    array_free(&queue->list);
    id_map_free(&queue->waiting_spans);
}
