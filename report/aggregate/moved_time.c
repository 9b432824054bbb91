#include "report/aggregate/moved_time.h"

#include "report/aggregate/call_tree.h"

/* How many renamed callers may lie above a renamed function. */
enum { MAX_NEW_CALLERS = 8 };

struct moved_time {
    const struct diff *diff;
    struct groups groups;
    struct measure *totals; /* group 0 is the whole */
    struct calls calls;
    double *moved_in; /* by group: the weight of its new calls that only replace something */
};

static double growth_of(const struct moved_time *moved, const struct measure *measure)
{
    return diff_weight_change(moved->diff, &(struct change){measure->base, measure->amount});
}

/* What the group lost of its own time, and with the calls that it no longer makes. */
static double given_up_by(const struct moved_time *moved, uint32_t group)
{
    const struct calls *calls = &moved->calls;
    double weight = MAX(-growth_of(moved, &moved->groups.own.items[group]), 0);

    for (uint32_t number = calls->first[END_CALLEE].items[group]; number;
         number = calls->list.items[number].next[END_CALLEE])
        if (!calls->list.items[number].total.amount.samples)
            weight -= growth_of(moved, &calls->list.items[number].total);
    return weight;
}

/* Whether the time of a new call came out of its caller. `is_moved` is known for the new groups. */
static bool replaces_something(const struct moved_time *moved, const struct call *call,
                               const double *given_up, const bool *is_moved)
{
    uint32_t caller = call->groups[END_CALLER];
    const struct measure *total = &moved->totals[caller];
    double half = (double)call->total.amount.weight / 2;

    if (!total->base.samples)
        return is_moved[caller];
    return given_up[caller] > half &&
           (growth_of(moved, total) < half ||
            !diff_change(moved->diff, total->base, total->amount).beyond_noise);
}

static void follow_new_calls(struct moved_time *moved)
{
    size_t count = groups_end(&moved->groups);
    double *given_up = memory_zeroed(count, sizeof *given_up);
    bool *is_moved = memory_zeroed(count, sizeof *is_moved);

    for (uint32_t group = 0; group < count; group++)
        given_up[group] = given_up_by(moved, group);
    for (int round = 0; round <= MAX_NEW_CALLERS; round++) {
        memset(moved->moved_in, 0, count * sizeof *moved->moved_in);
        array_each (call, &moved->calls.list)
            if (!call->total.base.samples && replaces_something(moved, call, given_up, is_moved))
                moved->moved_in[call->groups[END_CALLEE]] += (double)call->total.amount.weight;
        for (uint32_t group = 1; group < count; group++)
            is_moved[group] =
                2 * moved->moved_in[group] > (double)moved->totals[group].amount.weight;
    }
    free(given_up);
    free(is_moved);
}

struct moved_time *moved_time_new(const struct diff *diff)
{
    struct moved_time *moved = NEW(struct moved_time);

    *moved = (struct moved_time){diff, diff_groups(diff)};

    struct call_tree *tree = call_tree_new(&moved->groups);

    moved->totals = call_tree_totals(tree);
    moved->totals[0] = (struct measure){diff->after->total, diff->before->total};
    call_tree_find_calls(tree, &moved->calls);
    call_tree_free(tree);
    moved->moved_in = memory_zeroed(groups_end(&moved->groups), sizeof *moved->moved_in);
    follow_new_calls(moved);
    return moved;
}

void moved_time_free(struct moved_time *moved)
{
    groups_free(&moved->groups);
    calls_free(&moved->calls);
    free(moved->totals);
    free(moved->moved_in);
    free(moved);
}

bool moved_time_explains(const struct moved_time *moved, const struct function_change *function)
{
    uint32_t group = function->group;
    double own_growth = diff_weight_change(moved->diff, &function->change);
    double from_callers = moved->moved_in[group], from_callees = given_up_by(moved, group);

    return growth_of(moved, &moved->totals[group]) - from_callers < own_growth / 2 &&
           from_callers + from_callees > own_growth / 2;
}
