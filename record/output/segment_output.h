/* Puts packed chunks into the current segment: numbers them, counts them, and minds --max-size. */
#pragma once

#include "record/output/draft.h"
#include "record/output/sink.h"

/* What starts afresh at a cut. */
struct segment_counts {
    uint32_t number;
    uint32_t chunk_counts[TAPE_KIND_END];
    uint64_t record_bytes, record_bytes_at_totals, snapshot_bytes;
    /* A chunk did not fit. Later ones may need it, so they are dropped too. */
    bool overflowed;
    bool nearly_full;
};

/* The caller sets the first two fields, and zeroes the rest. */
struct segment_output {
    struct sink *sink;
    uint64_t recording;
    struct segment_counts counts;
    uint64_t samples_kept, samples_dropped;
};

/* Completes the header of the next chunk of its kind, after `earlier` that are yet to be put. */
void segment_output_number(const struct segment_output *output, struct draft *draft,
                           size_t earlier);

/* These take a packed draft. */
bool segment_output_fits(const struct segment_output *output, const struct draft *draft);
bool segment_output_put(struct segment_output *output, const struct draft *draft,
                        struct error *err);
/* Puts its kernel records or, for lack of room, counts them as lost. Clears the draft. */
bool segment_output_put_records(struct segment_output *output, struct draft *draft,
                                struct error *err);

/* `item` has totals. All chunks before it must have been put. */
bool segment_output_put_totals(struct segment_output *output, const struct item *item,
                               struct error *err);
bool segment_output_next(struct segment_output *output, struct error *err);

void segment_output_describe(const struct segment_output *output, struct output_status *status);
