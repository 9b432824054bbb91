/*
 * The copies that are under way, and which goes on next. A recording may be stopped at any moment,
 * so what was sampled comes first, the hottest first of that, and names before unwind tables.
 */
#pragma once

#include "record/bundle/binary/copy.h"
#include "record/bundle/binary/inode_spans.h"

enum { MAX_PLACES = 4 };

struct queued_copy {
    struct copy copy;
    struct inode_span *span; /* NULL for a debug file */
    struct {
        uint64_t start, end;
    } places[MAX_PLACES]; /* where its binary was last mapped, in any process */
    size_t place_count;
    uint64_t sample_count;
};

/* A zeroed queue is empty. */
struct copy_queue {
    ARRAY(struct queued_copy) list;
    struct id_map waiting_spans; /* so that most mappings need no search */
};

void copy_queue_add(struct copy_queue *queue, struct queued_copy queued);
/* Notes one more place of the span's file, if it is waiting. */
void copy_queue_see(struct copy_queue *queue, const struct inode_span *span,
                    const struct tape_mapping *mapping);
/* Of a queue that is not empty. It moves when the queue changes. */
struct queued_copy *copy_queue_next(struct copy_queue *queue, struct sampled_addresses *samples);
struct queued_copy copy_queue_take(struct copy_queue *queue, struct queued_copy *queued);
void copy_queue_free(struct copy_queue *queue);
