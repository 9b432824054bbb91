/*
 * What walks an interpreter's frames is written once, and runs in two places: in the kernel for the
 * thread that is running, and in rec for one that is asleep. The file that includes this defines:
 *
 *   SCRATCH(name, type)    `type *name(void)`, which gives memory for one walk at a time, or NULL
 *   BOUNDED(value, most)   the lesser of the two
 *   WALK_FUNCTION          in the kernel such a function is global, so it is verified only once
 *   WALK_TABLE             for constant data
 *   read_user(to, size, address)
 *   code_is_known(hash)    whether that code's description need not be sent
 */
#pragma once

#include <linux/types.h>

#include "format/interpreted/words.h"

enum step {
    STEP_ON,
    STEP_ON_WITH_CODE, /* `code_message` describes the frame's code, and must be sent */
    STEP_AT_ROOT,
    STEP_LOST,
};

enum { MAX_DESCRIPTION_BYTES = 18432 };

/* A message starts at `kind`, so that what follows is aligned in the ring too. */
struct frames_message {
    __u32 count;
    __u32 kind;
    __u64 words[INTERPRETED_MAX_WORDS + 1];
};

struct code_message {
    __u32 padding;
    __u32 kind;
    struct code_heading heading;
    __u8 rest[MAX_DESCRIPTION_BYTES];
};

SCRATCH(frames_message, struct frames_message)
SCRATCH(code_message, struct code_message)

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
    __u64 word = 0;

    read_user(&word, sizeof word, address);
    return word;
}

static __always_inline void put_word(struct frames_message *frames, __u64 word)
{
    frames->words[BOUNDED(frames->count, INTERPRETED_MAX_WORDS)] = word;
    frames->count++;
}

static __always_inline __u64 frame_word(__u64 code_hash, __u64 place)
{
    return FRAME_BIT | code_hash << FRAME_PLACE_BITS |
           (place < FRAME_PLACE_UNKNOWN ? place : FRAME_PLACE_UNKNOWN);
}

/* Makes `code_message` ready for all but its size and its rest. */
static __always_inline void begin_code_message(struct code_message *message, __u64 code_hash,
                                               enum interpreter interpreter)
{
    message->kind = MESSAGE_CODE;
    message->heading.id = frame_word(code_hash, 0) >> FRAME_PLACE_BITS;
    message->heading.interpreter = interpreter;
}
