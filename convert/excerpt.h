/* Converting only a piece of a tape. The names need all of its side-band, so only samples go. */
#pragma once

#include "convert/input/tape/tape_source.h"

/* A zeroed one is everything. */
struct excerpt {
    /* Since the epoch. Whole chunks are kept, and all of a recording that has waits. */
    uint64_t from_ns, to_ns;

    /* Or, with `end_chunk`, these chunks of samples of this segment. */
    uint64_t recording;
    uint32_t segment, first_chunk, end_chunk;
};

/* Before the chunks are read: drops those of other segments. */
void excerpt_choose_chunks(const struct excerpt *excerpt, tape_chunks *chunks);

/* Afterwards: drops samples, and has the recording's length and health describe what is left. */
void excerpt_narrow(const struct excerpt *excerpt, const tape_chunks *chunks,
                    struct recording *recording);
