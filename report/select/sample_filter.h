/* A filter, worked out once for each thread and stack, and applied a column at a time. */
#pragma once

#include "format/support/hash.h"
#include "report/select/wait_filter.h"

struct filtered_stack {
    uint32_t shown; /* itself, or its user part under --hide-kernel */
    uint8_t marks;
};

struct filtered_thread {
    uint32_t row; /* what it is counted under */
    bool idle;
};

/* The caller sets the first group of fields, and zeroes the rest. */
struct sample_filter {
    const struct profile *profile; /* the merged one, which grows with each input */
    const struct filter *criteria;
    const struct interpreter_fold *fold;
    const char *event_name;
    unsigned keys;
    uint64_t from_ns, to_ns; /* in the merged profile's time */

    /* For each row of the merged profile. */
    ARRAY(uint8_t) function_marks, frame_marks;
    ARRAY(struct filtered_stack) stacks;
    struct interner thread_names;
    u32_array thread_of_name;
    struct wait_filter wait_filter;

    /* For the current input, and indexed by its rows. A 0 rejects the sample. */
    unsigned columns; /* that sample_filter_apply() needs */
    const struct profile *tables;
    uint32_t event;
    uint32_t clock_event; /* under --event wall, whose `event` is that of the waits */
    bool waits, without_idle_waits;
    uint64_t time_shift_ns;
    u32_array stack_rows;      /* empty if each stands for itself */
    u32_array wait_stack_rows; /* empty unless waits end elsewhere than other samples */
    ARRAY(struct filtered_thread) threads;
};

/* The first event of the profile that gives waits, and the first that samples CPU time; or 0. */
uint32_t profile_waits_event(const struct profile *profile);
uint32_t profile_clock_event(const struct profile *profile);

/* Prepares for the samples of `input`. `whole` asks for every field of them, not only the keys. */
void sample_filter_prepare(struct sample_filter *filter, const struct input *input, bool whole);
void sample_filter_free(struct sample_filter *filter);

/*
 * Rewrites a block that has the filter's columns into the merged profile's rows and times. A sample
 * that is not selected gets the stack 0; those that are left out only for being idle go to `idle`.
 */
void sample_filter_apply(const struct sample_filter *filter, struct sample_block *block,
                         struct amount *idle);
