/*
 * Finds where a frame's values lie at each instruction of some x86-64 code, by following its
 * branches from the places at which that is known.
 */
#pragma once

#include "convert/runtime/jvm/frame_tracker.h"
#include "format/support/hash.h"

enum { FRAME_FLOW_MAX_CODE_BYTES = 4 << 20 };

/* One block, for free(). */
struct frame_map;

/* NULL unless an instruction was reached that starts there. */
const struct frame_places *frame_map_before(const struct frame_map *map, uint64_t offset);
/* During the call that ends at `return_offset`; NULL if none was reached. */
const struct frame_places *frame_map_in_call(const struct frame_map *map, uint64_t return_offset);

struct frame_flow;

/* With `has_subroutines`, a call that leads into the code itself is followed too. */
struct frame_flow *frame_flow_new(struct bytes code, bool has_subroutines) NEVER_NULL;
/* Goes on from `offset` as far as it can, but never into code that was reached before. */
void frame_flow_follow(struct frame_flow *flow, uint64_t offset, struct frame_tracker tracker);
bool frame_flow_has_reached(const struct frame_flow *flow, uint64_t offset);
/* Frees the flow. */
struct frame_map *frame_flow_finish(struct frame_flow *flow) NEVER_NULL;
