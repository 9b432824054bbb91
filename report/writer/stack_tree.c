#include "report/writer/stack_tree.h"

static uint32_t child_of(struct stack_tree *tree, uint32_t parent, uint32_t key)
{
    uint32_t node = id_map_get(&tree->children, parent, key);

    if (!node) {
        array_push(&tree->nodes, (struct stack_node){parent, key});
        node = (uint32_t)tree->nodes.count;
        id_map_set(&tree->children, parent, key, node);
    }
    return node;
}

/* Adds `frame` below `node`, after the frames that it was inlined into. */
static uint32_t descend(struct stack_mapper *mapper, uint32_t node, uint32_t frame)
{
    u32_array *chain = &mapper->chain;

    for (; frame; frame = mapper->profile->frames.items[frame].inlined_into)
        array_push(chain, frame);
    while (chain->count) {
        uint32_t key = mapper->frame_key(mapper->context, chain->items[--chain->count]);

        node = child_of(mapper->tree, node, key);
    }
    return node;
}

uint32_t stack_mapper_node(struct stack_mapper *mapper, uint32_t stack)
{
    const struct profile_stack *stacks = mapper->profile->stacks.items;
    u32_array *pending = &mapper->pending;

    array_extend(&mapper->stack_nodes, (size_t)stack + 1);
    for (; stack && !mapper->stack_nodes.items[stack]; stack = stacks[stack].caller)
        array_push(pending, stack);

    uint32_t node = mapper->stack_nodes.items[stack];

    while (pending->count) {
        stack = pending->items[--pending->count];
        node = descend(mapper, node, stacks[stack].frame);
        mapper->stack_nodes.items[stack] = node;
    }
    return node;
}

void stack_mapper_free(struct stack_mapper *mapper)
{
    array_free(&mapper->stack_nodes);
    array_free(&mapper->pending);
    array_free(&mapper->chain);
}

void stack_tree_free(struct stack_tree *tree)
{
    array_free(&tree->nodes);
    id_map_free(&tree->children);
}
