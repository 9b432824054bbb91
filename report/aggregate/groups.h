/*
 * Buckets that have the same labels are one group, whichever profile, or side of a diff, they come
 * from. Groups are numbered from 1.
 */
#pragma once

#include "report/aggregate/field.h"

struct measure {
    struct amount amount;
    struct amount base;                   /* in a diff */
    uint64_t state_ns[STATE_UNKNOWN + 1]; /* of waits */
};

void measure_add(struct measure *sum, const struct measure *measure);

static inline bool measure_is_empty(const struct measure *measure)
{
    return !measure->amount.samples && !measure->base.samples;
}

static inline void measure_add_bucket(struct measure *sum, enum side side,
                                      const struct bucket *bucket)
{
    if (side == SIDE_BASE) {
        amount_add(&sum->base, bucket->amount);
    } else {
        amount_add(&sum->amount, bucket->amount);
        sum->state_ns[bucket->state] += bucket->amount.weight;
    }
}

/* The caller sets the first two fields, and zeroes the rest. */
struct groups {
    struct grouping grouping;
    struct interner *strings; /* keeps labels that are not a profile's own */

    u32_array fields;       /* enum field */
    unsigned hidden_fields; /* a bit for each that text leaves out */
    bool by_frame;          /* one function may be in several groups */

    struct interner keys;
    ARRAY(struct cell) labels; /* one for each field of each group */
    u64_array label_weights;
    ARRAY(struct measure) own; /* of each group, without callees */

    u32_array of_frame[2], of_function[2];
    struct buffer key;
};

/* Before any group is made. Adds nothing if it is there already, or if a diff has no use for it. */
void groups_add_field(struct groups *groups, enum field field, bool shown);
void groups_free(struct groups *groups);

/* Makes the groups of all buckets, and sets `own`. */
void groups_add_up(struct groups *groups);

/* The slow path of groups_of_frame(). */
uint32_t groups_of_new_frame(struct groups *groups, enum side side, uint32_t frame);

/* The group that a frame counts for, which is made if it is new. */
static inline uint32_t groups_of_frame(struct groups *groups, enum side side, uint32_t frame)
{
    const u32_array *known = &groups->of_frame[side];

    if (frame < known->count && known->items[frame])
        return known->items[frame];
    return groups_of_new_frame(groups, side, frame);
}

/* Above the highest number. */
static inline size_t groups_end(const struct groups *groups)
{
    return groups->keys.entries.count + 1;
}

static inline const struct cell *groups_labels(const struct groups *groups, uint32_t group)
{
    return &groups->labels.items[(group - 1) * groups->fields.count];
}

/* By one field, which need not be among the groups'; or by all that are shown. */
int groups_compare_field(const struct groups *groups, enum field field, uint32_t a, uint32_t b);
int groups_compare(const struct groups *groups, uint32_t a, uint32_t b);
