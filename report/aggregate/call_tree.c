#include "report/aggregate/call_tree.h"

struct builder {
    call_tree *tree;
    struct groups *groups;
    struct id_map children;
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
    const struct report *report = builder->groups->report;
    uint32_t holder = report_side(report, side)->profile.frames.items[frame].inlined_into;

    if (holder && report->options->inlines)
        node = descend(builder, side, node, holder);
    return child_of(builder, node, groups_of_frame(builder->groups, side, frame));
}

static void add_side(struct builder *builder, enum side side, const struct selection *selection)
{
    const struct profile_stack *stacks = selection->profile.stacks.items;
    size_t count = selection->profile.stacks.count;
    uint32_t *nodes = memory_zeroed(count, sizeof *nodes);

    /* At first, `nodes` only marks the stacks that lead to a sample. */
    for (size_t stack = count; --stack > 0;)
        if (nodes[stack] || selection->by_stack.items[stack].samples)
            nodes[stack] = nodes[stacks[stack].caller] = true;
    nodes[0] = 0;
    for (size_t stack = 1; stack < count; stack++)
        if (nodes[stack])
            nodes[stack] = descend(builder, side, nodes[stacks[stack].caller], stacks[stack].frame);
    array_each (tally, &selection->tallies) {
        struct measure measure = measure_of_tally(side, tally);

        measure_add(&builder->tree->items[nodes[tally->stack]].own, &measure);
    }
    free(nodes);
}

void call_tree_build(call_tree *tree, struct groups *groups)
{
    struct builder builder = {tree, groups};

    array_extend(tree, 1);
    for (enum side side = SIDE_CURRENT; side <= SIDE_BASE; side++)
        if (report_side(groups->report, side))
            add_side(&builder, side, report_side(groups->report, side));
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

struct measure *call_tree_group_totals(const call_tree *tree, const struct groups *groups)
{
    uint32_t *keys = memory_zeroed(tree->count, sizeof *keys);

    for (size_t node = 0; node < tree->count; node++)
        keys[node] = tree->items[node].group;

    struct measure *totals = call_tree_totals(tree, keys, groups_end(groups));

    free(keys);
    return totals;
}
