/* Which of many overlapping placements cover an address, before and after a time. */
#pragma once

#include "convert/jit/source.h"

/*
 * A segment tree over the addresses at which placements start or end. Each node lists, by time,
 * those that cover all of its range; so no overlap costs more than a logarithm.
 */
struct code_index {
    ARRAY(struct jit_placement *) placements;
    u64_array bounds;
    uint32_t *node_starts; /* into `listed`. The leaves follow the inner nodes */
    uint32_t *listed;      /* indices of placements */
    uint32_t *next_other;  /* beside `listed`: the node's next placement of another function */
    bool reuses_addresses; /* two functions lay at one address */
};

/* Of placements of one time, the one that is added last holds. They outlive the index. */
void code_index_add(struct code_index *index, struct jit_source *source);
/* Afterwards it is immutable. */
void code_index_finish(struct code_index *index);
void code_index_free(struct code_index *index);

/* Each may be NULL. */
struct code_neighbours {
    const struct jit_placement *current; /* the last that had come by then, unless it was gone */
    const struct jit_placement *next;    /* the first that had not */
    /* The first from `next` on that is another function than `current`, or else than `next`. */
    const struct jit_placement *rival;
};

/* Narrows `holds` to the times with the same answer. */
struct code_neighbours code_index_find(const struct code_index *index, uint64_t time_ns,
                                       uint64_t address, struct jit_period *holds);
