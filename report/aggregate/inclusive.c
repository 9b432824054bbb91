/*
 * Stacks are laid out in depth-first order, where each is followed by all that it leads to. A total
 * is then a difference of running sums, and a group recurs if its last range has not ended yet.
 * Unlike a walk through a tree, no step waits for the memory access of the step before.
 */
#include "report/aggregate/inclusive.h"

struct range {
    uint32_t frame; /* of the stack at its start */
    uint32_t end;
};

struct order {
    size_t count;
    uint32_t *position; /* of each stack */
    struct range *ranges;
};

struct summing {
    struct groups *groups;
    ARRAY(struct measure) totals;
    u32_array counted_until; /* for each group, a position */
};

static struct order order_stacks(const struct profile *profile)
{
    const struct profile_stack *stacks = profile->stacks.items;
    size_t count = profile->stacks.count;
    struct order order = {count, memory_zeroed(count, sizeof *order.position),
                          memory_zeroed(count, sizeof *order.ranges)};
    /* A stack's number of descendants; once it is placed, where its next callee goes. */
    uint32_t *next = memory_zeroed(count, sizeof *next);

    for (size_t stack = count; --stack > 0;)
        next[stacks[stack].caller] += 1 + next[stack];
    next[0] = 1;
    for (size_t stack = 1; stack < count; stack++) {
        uint32_t start = next[stacks[stack].caller], end = start + 1 + next[stack];

        next[stacks[stack].caller] = end;
        next[stack] = start + 1;
        order.position[stack] = start;
        order.ranges[start] = (struct range){stacks[stack].frame, end};
    }
    free(next);
    return order;
}

/* For each position, the sum of the buckets before it. NULL if none is in that state. */
static struct amount *running_sums(const struct order *order, const bucket_array *buckets,
                                   enum sample_state state)
{
    struct amount *sums = NULL;

    array_each (bucket, buckets) {
        if (bucket->state != state)
            continue;
        sums = sums ?: memory_zeroed(order->count + 1, sizeof *sums);
        amount_add(&sums[order->position[bucket->stack] + 1], bucket->amount);
    }
    for (size_t i = 1; sums && i <= order->count; i++)
        amount_add(&sums[i], sums[i - 1]);
    return sums;
}

static void add_ranges(struct summing *summing, enum side side, const struct order *order,
                       const struct amount *sums, enum sample_state state)
{
    const struct grouping *grouping = &summing->groups->grouping;
    const struct profile_frame *frames = grouping->sides[side]->profile.frames.items;

    summing->counted_until.count = 0;
    for (uint32_t start = 1; start < order->count; start++) {
        struct range range = order->ranges[start];
        struct bucket bucket = {.state = state,
                                .amount = {sums[range.end].samples - sums[start].samples,
                                           sums[range.end].weight - sums[start].weight}};

        for (uint32_t frame = range.frame; frame && bucket.amount.samples;
             frame = grouping->inlines ? frames[frame].inlined_into : 0) {
            uint32_t group = groups_of_frame(summing->groups, side, frame);

            array_extend(&summing->totals, group + 1);
            array_extend(&summing->counted_until, group + 1);
            if (start < summing->counted_until.items[group])
                continue;
            summing->counted_until.items[group] = range.end;
            measure_add_bucket(&summing->totals.items[group], side, &bucket);
        }
    }
}

static void add_side(struct summing *summing, enum side side, const struct selection *selection)
{
    struct order order = order_stacks(&selection->profile);

    for (enum sample_state state = STATE_RUNNING; state <= STATE_UNKNOWN; state++) {
        struct amount *sums = running_sums(&order, &selection->buckets, state);

        if (sums)
            add_ranges(summing, side, &order, sums, state);
        free(sums);
    }
    free(order.position);
    free(order.ranges);
}

struct measure *inclusive_totals(struct groups *groups)
{
    struct summing summing = {.groups = groups};

    for (enum side side = SIDE_CURRENT; side <= SIDE_BASE; side++)
        if (groups->grouping.sides[side])
            add_side(&summing, side, groups->grouping.sides[side]);
    array_extend(&summing.totals, groups_end(groups));
    array_free(&summing.counted_until);
    return summing.totals.items;
}
