/* Walks the samples and the other records of a batch. */
#pragma once

#include "convert/input/recording.h"

struct batch_item {
    struct kernel_record record;
    const struct tape_event *event; /* NULL if it is not known */
    bool readable;
    struct kernel_sample sample; /* of any other record, only `origin` */
};

/* Fills in the item from its `record`. One that has no time of its own gets `time_ns`. */
void batch_item_parse(struct batch_item *item, const struct recording *recording, uint64_t time_ns);

/* One for each thread. */
struct batch_reader;

struct batch_reader *batch_reader_new(void);
void batch_reader_free(struct batch_reader *reader);

/* On failure, `err->code` is 0 if the batch is damaged, and not just the file unreadable. */
bool batch_reader_open(struct batch_reader *reader, const struct recording *recording,
                       const struct batch *batch, struct error *err);
/* False at the end, or where the rest is no record. The item lasts until the next call. */
bool batch_reader_next(struct batch_reader *reader, struct batch_item *item);
/* Whether the walk ended at the batch's end. */
bool batch_reader_was_whole(const struct batch_reader *reader);
