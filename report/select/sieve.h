/* A filter, worked out once for each thread and stack, so that a sample costs two look-ups. */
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
    const char *program;
};

/* The caller sets the first group of fields, and zeroes the rest. */
struct sieve {
    const struct profile *profile; /* the merged one, which grows with each input */
    const struct filter *filter;
    const char *event_name;
    unsigned keys;
    uint64_t from_ns, to_ns; /* in the merged profile's time */

    /* For each row of the merged profile. */
    ARRAY(uint8_t) frame_marks;
    ARRAY(struct sieve_stack) stacks;
    struct interner thread_names;
    u32_array thread_of_name;

    /* For the current input, and indexed by its rows. A 0 rejects the sample. */
    unsigned columns; /* that sieve_sample() reads */
    uint32_t event;
    bool waits;
    uint64_t time_shift_ns;
    u32_array stack_rows;
    ARRAY(struct sieve_thread) threads;
};

/* Prepares for the samples of `input`. `whole` asks for every field of them, not only the keys. */
void sieve_aim(struct sieve *sieve, const struct input *input, bool whole);
void sieve_free(struct sieve *sieve);

enum verdict { SAMPLE_REJECTED, SAMPLE_IDLE, SAMPLE_SELECTED };

/* The rest of sieve_sample(), for the criteria that cannot be worked out beforehand. */
bool sieve_check_sample(const struct sieve *sieve, const struct sample_block *block, size_t index,
                        struct sample *sample);

static inline enum verdict sieve_sample(const struct sieve *sieve, const struct sample_block *block,
                                        size_t index, struct sample *sample)
{
    uint64_t *const *columns = block->columns;
    bool idle = false;

    if (sieve->columns & COLUMN_BIT(COLUMN_EVENT) && columns[COLUMN_EVENT][index] != sieve->event)
        return SAMPLE_REJECTED;
    *sample = (struct sample){.stack = sieve->stack_rows.items[columns[COLUMN_STACK][index]],
                              .weight = columns[COLUMN_WEIGHT][index]};
    if (!sample->stack)
        return SAMPLE_REJECTED;
    if (sieve->columns & COLUMN_BIT(COLUMN_THREAD)) {
        const struct sieve_thread *thread = &sieve->threads.items[columns[COLUMN_THREAD][index]];

        if (!thread->row)
            return SAMPLE_REJECTED;
        sample->thread = thread->row;
        idle = thread->idle;
    }
    if ((sieve->columns &
             (COLUMN_BIT(COLUMN_TIME) | COLUMN_BIT(COLUMN_CPU) | COLUMN_BIT(COLUMN_STATE)) ||
         sieve->filter->programs_only) &&
        !sieve_check_sample(sieve, block, index, sample))
        return SAMPLE_REJECTED;
    return idle ? SAMPLE_IDLE : SAMPLE_SELECTED;
}
