/*
 * Inside the recorder, totals count from the recording's start. These functions turn them into the
 * totals chunks of one segment, which count from where that segment's samples begin.
 */
#pragma once

#include "format/chunk.h"
#include "format/tape.h"

struct segment_totals {
    uint64_t recording;
    uint32_t segment;
    uint32_t sequence;       /* of the next chunk */
    struct tape_totals base; /* only its counts, and where a flight recorder's samples begin */
};

/* For the segment that follows the closing `totals`. */
struct segment_totals segment_totals_next_segment(const struct segment_totals *segment_totals,
                                                  const struct tape_totals *totals);
/* Leaves out all that came before `totals`, for a flight recorder. */
void segment_totals_drop_until(struct segment_totals *segment_totals,
                               const struct tape_totals *totals);

/* Replaces the content of `chunk`. `totals` have their chunk_counts. */
void segment_totals_pack(struct segment_totals *segment_totals, const struct tape_totals *totals,
                         struct chunk_packer *packer, struct buffer *chunk);
