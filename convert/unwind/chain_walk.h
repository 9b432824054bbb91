/* The part of the walk along the kernel's chain that a walk through a stack copy also needs. */
#pragma once

#include "convert/unwind/unwinder.h"

/* A frame, and the entry of the chain that its frame pointer leads to. */
struct chain_position {
    uint64_t address; /* by which the frame's site is found */
    size_t next;
    bool interrupted;     /* the frame made no call */
    uint64_t leaf_return; /* if it was interrupted: see unwind_leaf_return() */
    size_t certain_count; /* if not 0, the frames before a presumed link was followed */
    uint64_t callee;      /* the address of the frame before, or 0 */
};

/* Appends that frame and its callers to `out`, and sets the cut. */
void chain_follow(struct unwinder *unwinder, const struct user_state *state,
                  struct chain_position position, struct code_finder *finder, struct unwound *out);
