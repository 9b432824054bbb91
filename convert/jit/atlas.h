/* Which of many overlapping placements covers an address at a time. */
#pragma once

#include "convert/jit/source.h"

/*
 * A segment tree over the addresses at which placements start or end. Each node lists, by time,
 * those that cover all of its range; so no overlap costs more than a logarithm.
 */
struct atlas {
    ARRAY(const struct jit_placement *) placements;
    u64_array bounds;
    uint32_t *node_starts; /* into `listed`. The leaves follow the inner nodes */
    uint32_t *listed;      /* indices of placements */
};

/* Of placements of one time, the one that is added last holds. They outlive the atlas. */
void atlas_add(struct atlas *atlas, const struct jit_source *source);
/* Afterwards it is immutable. */
void atlas_finish(struct atlas *atlas);
void atlas_free(struct atlas *atlas);

/* Each may be NULL. */
struct atlas_answer {
    const struct jit_placement *current, *next;
};

/* Narrows `holds` to the times with the same answer. */
struct atlas_answer atlas_find(const struct atlas *atlas, uint64_t time_ns, uint64_t address,
                               struct jit_period *holds);
