/* What is known of one segment of a tape, and what is missing from it. */
#pragma once

#include "convert/input/tape/tape_source.h"

/* Chunks in order of identity, repeats included. */
struct chunk_run {
    const struct tape_chunk *first, *end;
};

struct segment {
    uint32_t number;
    const char *file_name;
    uint64_t start_ns, end_ns;
    uint64_t known_from_ns; /* its side-band is whole from its first reading on */
    uint64_t last_record_ns;
    struct tape_totals totals;
    uint32_t side_band_needed;
    uint64_t samples_present;
};

/*
 * Notes in the recording which chunks of `kind` are lost, and what time they covered. `run` is all
 * of the segment's chunks, and `found` those of that kind that could be read.
 */
void segment_find_missing(const struct segment *segment, struct recording *recording,
                          struct chunk_run run, enum tape_kind kind, const tape_chunks *found);

static inline uint64_t earlier_by(uint64_t time_ns, uint64_t ns)
{
    return time_ns - MIN(time_ns, ns);
}

static inline uint64_t later_by(uint64_t time_ns, uint64_t ns)
{
    return time_ns + MIN(ns, UINT64_MAX - time_ns);
}
