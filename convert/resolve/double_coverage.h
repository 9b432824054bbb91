/*
 * Attaching with inherited events opens some threads that had inherited one already. On each CPU,
 * an id that ever shows in the same thread as a lower id of its event is such a second cover, and
 * so is every copy that it passes on: all its records are dropped.
 */
#pragma once

#include "convert/resolve/indexed_recording.h"

/* Scans the samples, if the recording can have double coverage, and fills `redundant_ids`. */
void double_coverage_find(struct indexed_recording *indexed, size_t jobs);

static inline bool double_coverage_drops(const struct indexed_recording *indexed, uint64_t id)
{
    return id_map_get(&indexed->redundant_ids, id, 0);
}
