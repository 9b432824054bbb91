#include "report/aggregate/call_tree.h"

#define ROUNDING_MARGIN 1.000001

typedef ARRAY(double) bound_array;

struct builder {
    call_tree *tree;
    struct groups *groups;
    struct id_map children;
    double min_percent;
    bound_array bounds;
};

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t group)
{
    call_tree *tree = builder->tree;
    uint32_t child = id_map_get(&builder->children, parent, group);

    if (child)
        return child;
    child = (uint32_t)tree->count;
    array_push(tree,
               (struct call_node){parent, group, .next_sibling = tree->items[parent].first_child});
    tree->items[parent].first_child = child;
    id_map_set(&builder->children, parent, group, child);
    return child;
}

static uint32_t descend(struct builder *builder, enum side side, uint32_t node, uint32_t frame)
{
    const struct grouping *grouping = &builder->groups->grouping;
    uint32_t holder = grouping->sides[side]->profile.frames.items[frame].inlined_into;

    if (holder && grouping->inlines)
        node = descend(builder, side, node, holder);
    return child_of(builder, node, groups_of_frame(builder->groups, side, frame));
}

/* For each group, a percentage that none of its nodes exceeds. */
static bound_array find_bounds(struct groups *groups, const struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    double *of_stack = memory_zeroed(profile->stacks.count, sizeof *of_stack);
    double *of_frame = memory_zeroed(profile->frames.count, sizeof *of_frame);
    bound_array bounds = {0};

    for (size_t row = profile->stacks.count; --row > 0;) {
        struct profile_stack stack = profile->stacks.items[row];
        double percent =
            of_stack[row] + selection_percent(selection, selection->by_stack.items[row]);

        of_stack[stack.caller] += percent;
        of_frame[stack.frame] += percent;
    }
    for (uint32_t frame = 1; frame < profile->frames.count; frame++) {
        if (!of_frame[frame])
            continue;

        uint32_t group = groups_of_frame(groups, SIDE_CURRENT, frame);

        array_extend(&bounds, group + 1);
        bounds.items[group] += of_frame[frame] * ROUNDING_MARGIN;
    }
    free(of_stack);
    free(of_frame);
    return bounds;
}

static bool is_too_small(struct builder *builder, uint32_t frame)
{
    if (!builder->min_percent)
        return false;

    uint32_t group = groups_of_frame(builder->groups, SIDE_CURRENT, frame);

    return group >= builder->bounds.count || builder->bounds.items[group] < builder->min_percent;
}

static void add_side(struct builder *builder, enum side side, const struct selection *selection)
{
    const struct profile_stack *stacks = selection->profile.stacks.items;
    size_t count = selection->profile.stacks.count;
    uint32_t *nodes = memory_zeroed(count, sizeof *nodes);
    bool *left_out = memory_zeroed(count, sizeof *left_out); /* its node is then a caller's */

    /* At first, `nodes` only marks the stacks that lead to a sample. */
    for (size_t stack = count; --stack > 0;)
        if (nodes[stack] || selection->by_stack.items[stack].samples)
            nodes[stack] = nodes[stacks[stack].caller] = true;
    nodes[0] = 0;
    for (size_t row = 1; row < count; row++) {
        struct profile_stack stack = stacks[row];

        if (!nodes[row])
            continue;
        left_out[row] = left_out[stack.caller] || is_too_small(builder, stack.frame);
        nodes[row] = left_out[row] ? nodes[stack.caller]
                                   : descend(builder, side, nodes[stack.caller], stack.frame);
    }
    array_each (bucket, &selection->buckets) {
        struct call_node *node = &builder->tree->items[nodes[bucket->stack]];

        measure_add_bucket(left_out[bucket->stack] ? &node->total : &node->own, side, bucket);
    }
    free(nodes);
    free(left_out);
}

void call_tree_build(call_tree *tree, struct groups *groups, double min_percent)
{
    struct builder builder = {tree, groups};
    const struct grouping *grouping = &groups->grouping;

    if (min_percent > 0 && !grouping->sides[SIDE_BASE] && !grouping->inlines) {
        builder.min_percent = min_percent;
        builder.bounds = find_bounds(groups, grouping->sides[SIDE_CURRENT]);
    }
    array_extend(tree, 1);
    for (enum side side = SIDE_CURRENT; side <= SIDE_BASE; side++)
        if (grouping->sides[side])
            add_side(&builder, side, grouping->sides[side]);
    array_free(&builder.bounds);
    id_map_free(&builder.children);
    for (struct call_node *node = array_last(tree); node > tree->items; node--) {
        measure_add(&node->total, &node->own);
        measure_add(&tree->items[node->parent].total, &node->total);
    }
}

struct measure *call_tree_totals(const call_tree *tree, const uint32_t *key_of_node, size_t key_end)
{
    struct measure *totals = memory_zeroed(key_end, sizeof *totals);
    uint32_t *on_path = memory_zeroed(key_end, sizeof *on_path);
    const struct call_node *nodes = tree->items;

    for (uint32_t node = nodes[0].first_child; node;) {
        if (on_path[key_of_node[node]]++ == 0)
            measure_add(&totals[key_of_node[node]], &nodes[node].total);

        uint32_t next = nodes[node].first_child;

        for (; !next && node; node = nodes[node].parent) {
            on_path[key_of_node[node]]--;
            next = nodes[node].next_sibling;
        }
        node = next;
    }
    free(on_path);
    return totals;
}
