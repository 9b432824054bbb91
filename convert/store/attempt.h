/* One attempt to load a piece of a segment: its profile, summed up by minute, as rows of a batch.
 */
#pragma once

#include "convert/store/batch.h"
#include "format/profile_file.h"
#include "format/tape_parts.h"

struct attempt {
    uint64_t id; /* random */
    const struct tape_part *part;
    uint32_t generation; /* above that of each earlier attempt at this segment */
    uint32_t first_day;  /* earlier samples are left out */
};

/* `profile` has one recording, and a date. After a failure, the batch has nothing of it. */
bool attempt_add(const struct attempt *attempt, const struct profile *profile,
                 const struct profile_reader *reader, struct store_batch *batch, struct error *err);
