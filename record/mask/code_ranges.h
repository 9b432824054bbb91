/* The addresses at which one process has executable memory. */
#pragma once

#include "format/support/array.h"

/* `end` belongs to the range: a call that never returns may be its last instruction. */
struct code_range {
    uint64_t start, end;
    uint64_t mapped_ns; /* the last time at which any of it was mapped */
};

enum { ZONE_COUNT = 4 };

/* Code lies in a few clusters, such as the program and its libraries. A zone covers one. */
struct zone {
    uint64_t start, size;
};

/* A zeroed set is empty. */
struct code_ranges {
    ARRAY(struct code_range) sorted; /* and disjoint */
    struct zone zones[ZONE_COUNT];
    bool zones_are_stale;
    struct code_range small_handles; /* covers what was handed below 4 GiB; `end` is 0 if nothing */
};

void code_ranges_add(struct code_ranges *ranges, struct code_range range);
/* For a range that a runtime hands to the mask. */
void code_ranges_add_handed(struct code_ranges *ranges, struct code_range range);
/* Adds those of `from` that were mapped at `since_ns` or later. */
void code_ranges_add_all(struct code_ranges *ranges, const struct code_ranges *from,
                         uint64_t since_ns);
/* Makes the zones cover every range again, as tightly as they can. Cheap if they already do. */
void code_ranges_update_zones(struct code_ranges *ranges);
void code_ranges_free(struct code_ranges *ranges);

/* The search has no branch that depends on the address, since no CPU could foresee it. */
static inline bool code_ranges_contain(const struct code_ranges *ranges, uint64_t address)
{
    const struct code_range *range = ranges->sorted.items;

    if (!ranges->sorted.count)
        return false;
    for (size_t count = ranges->sorted.count; count > 1; count -= count / 2)
        range += count / 2 & -(size_t)(range[count / 2].start <= address);
    return address - range->start <= range->end - range->start;
}
