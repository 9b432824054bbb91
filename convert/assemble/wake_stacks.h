/* Reads the kernel's frames in the samples of waits. Stacks are nodes of a location tree. */
#pragma once

#include "convert/resolve/indexed_recording.h"
#include "convert/resolve/location_tree.h"
#include "format/wait.h"

struct wake {
    enum waker_type type; /* WAKER_THREAD for any task, and not only the target's */
    uint32_t stack;
};

/* The caller sets the first two fields, and zeroes the rest. */
struct wake_stacks {
    struct location_tree *tree;
    const struct indexed_recording *indexed;
    struct id_map roles, wake_numbers;
    ARRAY(struct wake) wakes;
    bool lacked_names; /* some waker could not be judged */
};

void wake_stacks_free(struct wake_stacks *stacks);

/* `chain` has return addresses, the innermost first. 0 if it is empty. */
uint32_t wake_stacks_of_chain(struct wake_stacks *stacks, struct bytes chain);

/* The next two look names up in the recording's kernel, which no other thread may be doing. */

/* Without the frames of the BPF program that took the sample. */
uint32_t wake_stacks_without_tracer(struct wake_stacks *stacks, uint32_t stack);

/*
 * Who did the waking that `stack` shows. An interrupt has nothing to do with the code that it
 * interrupted, so that is cut off.
 */
struct wake wake_stacks_judge(struct wake_stacks *stacks, uint32_t stack);
