/* From addresses to numbers, given ranges that may overlap: the range that was added first wins. */
#pragma once

#include "format/support/array.h"

struct address_range {
    uint64_t start, end;
    uint32_t value;
};

/* Add to a zeroed map, finish it, and then look up. */
struct range_map {
    ARRAY(struct address_range) ranges; /* until it is finished */
    u64_array bounds;
    u32_array values; /* from each bound to the next */
};

/* `value` is not 0. */
void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t value);
void range_map_finish(struct range_map *map);
/* Leaves it empty. */
void range_map_free(struct range_map *map);

/* 0 if no range holds `address`. */
uint32_t range_map_at(const struct range_map *map, uint64_t address);
