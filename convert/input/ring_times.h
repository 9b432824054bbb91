/* The time of each ring's last record. What a LOST record counts was dropped since then. */
#pragma once

#include "format/kernel_record.h"
#include "format/support/hash.h"

/* A zeroed one has seen no record. */
struct ring_times {
    struct id_map row_by_cpu; /* from 1 */
    u64_array last_ns;
};

/* Notes a record. Returns the time of the one before it in its ring, or else `start_ns`. */
uint64_t ring_times_advance(struct ring_times *times, const struct record_origin *origin,
                            uint64_t start_ns);
/* Leaves it zeroed. */
void ring_times_free(struct ring_times *times);
