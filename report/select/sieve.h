/* A filter, worked out once for each thread and stack, and applied a column at a time. */
#pragma once

#include "format/support/hash.h"
#include "report/select/inputs.h"
#include "report/select/selection.h"

struct sieve_stack {
    uint32_t shown; /* itself, or its user part under --hide-kernel */
    uint8_t marks;
};

struct sieve_thread {
    uint32_t row; /* what it is tallied under */
    bool idle;
};

/* The caller sets the first group of fields, and zeroes the rest. */
struct sieve {
    const struct profile *profile; /* the merged one, which grows with each input */
    const struct filter *filter;
    const char *event_name;
    unsigned keys;
    uint64_t from_ns, to_ns; /* in the merged profile's time */

    /* For each row of the merged profile. */
    ARRAY(uint8_t) function_marks, frame_marks;
    ARRAY(struct sieve_stack) stacks;
    struct interner thread_names;
    u32_array thread_of_name;

    /* For the current input, and indexed by its rows. A 0 rejects the sample. */
    unsigned columns; /* that sieve_block() needs */
    uint32_t event;
    bool waits;
    uint64_t time_shift_ns;
    u32_array stack_rows; /* empty if each stands for itself */
    ARRAY(struct sieve_thread) threads;
};

/* Prepares for the samples of `input`. `whole` asks for every field of them, not only the keys. */
void sieve_aim(struct sieve *sieve, const struct input *input, bool whole);
void sieve_free(struct sieve *sieve);

/*
 * Rewrites a block that has the sieve's columns into the merged profile's rows and times. A sample
 * that is not selected gets the stack 0; those that are left out only for being idle go to `idle`.
 */
void sieve_block(const struct sieve *sieve, struct sample_block *block, struct amount *idle);
