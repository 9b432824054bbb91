/* The output thread's work: from the queue's items to numbered, packed chunks in a sink. */
#pragma once

#include "record/output/sink.h"

struct chunker;

/* Borrows `queue` and `sink`. Only if it `may_cut` does it keep what a next segment repeats. */
struct chunker *chunker_new(struct queue *queue, struct sink *sink, uint64_t recording,
                            bool may_cut) NEVER_NULL;
void chunker_free(struct chunker *chunker);

/* Runs until ITEM_END. After a failure, which the queue is told, it throws items away. */
void chunker_run(struct chunker *chunker);
