/*
 * Inside the recorder, totals count from the recording's start. A tally turns them into the totals
 * chunks of one segment, which count from where that segment's samples begin.
 */
#pragma once

#include "format/chunk.h"
#include "format/tape.h"

struct tally {
    uint64_t recording;
    uint32_t segment;
    uint32_t sequence;       /* of the next chunk */
    struct tape_totals base; /* only its counts, and where a flight recorder's samples begin */
};

/* The tally of the segment that follows the closing `totals`. */
struct tally tally_next_segment(const struct tally *tally, const struct tape_totals *totals);
/* Leaves out all that came before `totals`, for a flight recorder. */
void tally_drop_until(struct tally *tally, const struct tape_totals *totals);

/* Replaces the content of `chunk`. `totals` have their chunk_counts. */
void tally_pack(struct tally *tally, const struct tape_totals *totals, struct chunk_packer *packer,
                struct buffer *chunk);
