/* The interpreters whose frames are walked. Another would add its two functions here. */
#pragma once

#include "record/runtime/python/walk.h"

/* A sample with more new code is cut, and the next gets further. */
enum { MAX_DESCRIPTIONS_AT_ONCE = 256 };

/* `anchor` is the thread's clear_child_tid. False unless it is in an interpreter. */
static __always_inline int walk_begin(struct frames_message *frames, __u64 anchor)
{
    frames->count = 0;
    return python_begin(anchor);
}

/* Stops at each frame whose code must be described. The loops are apart to spare the verifier. */
WALK_FUNCTION int walk_on(void)
{
    for (int i = 0; i <= INTERPRETED_MAX_FRAMES; i++) {
        int step = python_step();

        if (step != STEP_ON)
            return step;
    }
    return STEP_LOST;
}

/* The size of a message from its `kind` on. */

static __always_inline __u64 code_message_bytes(const struct code_message *code)
{
    return BOUNDED(sizeof code->kind + sizeof code->heading + code->heading.size,
                   MAX_DESCRIPTION_BYTES);
}

static __always_inline __u64 frames_message_finish(struct frames_message *frames, int last_step)
{
    frames->kind = last_step == STEP_AT_ROOT ? MESSAGE_WHOLE_FRAMES : MESSAGE_CUT_FRAMES;
    return BOUNDED(sizeof frames->kind + frames->count * sizeof *frames->words,
                   sizeof frames->words);
}
