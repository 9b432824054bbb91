#include "convert/resolve/location_tree.h"

void location_tree_init(struct location_tree *tree)
{
    *tree = (struct location_tree){0};
    array_extend(&tree->locations, 1);
    array_extend(&tree->nodes, 1);
}

void location_tree_free(struct location_tree *tree)
{
    array_free(&tree->locations);
    array_free(&tree->nodes);
    id_map_free(&tree->location_by_key);
    id_map_free(&tree->tag_by_code);
    id_map_free(&tree->node_by_key);
    array_free(&tree->root_by_location);
}

/* One number for a module and its generated code. Those without code count up; the rest, down. */
static uint32_t tag_of(struct location_tree *tree, const struct location *location)
{
    if (!location->code)
        return location->module;

    uint32_t tag = id_map_get(&tree->tag_by_code, (uintptr_t)location->code, location->module);

    if (!tag) {
        tag = UINT32_MAX - (uint32_t)tree->tag_by_code.count;
        id_map_set(&tree->tag_by_code, (uintptr_t)location->code, location->module, tag);
    }
    return tag;
}

uint32_t location_tree_location(struct location_tree *tree, struct location location)
{
    uint32_t tag = tag_of(tree, &location);
    uint32_t row = id_map_get(&tree->location_by_key, location.address, tag);

    if (!row) {
        row = (uint32_t)tree->locations.count;
        array_push(&tree->locations, location);
        id_map_set(&tree->location_by_key, location.address, tag, row);
    }
    return row;
}

static uint32_t root_node(struct location_tree *tree, uint32_t location)
{
    if (location >= tree->root_by_location.count)
        array_extend(&tree->root_by_location, tree->locations.count);

    uint32_t *row = &tree->root_by_location.items[location];

    if (!*row) {
        *row = (uint32_t)tree->nodes.count;
        array_push(&tree->nodes, (struct profile_stack){0, location});
    }
    return *row;
}

/*
 * Most of a new stack is a chain of new rows. So a node that directly follows its caller is found
 * there, and only the others, where stacks branch, are in the hash table.
 */
uint32_t location_tree_node(struct location_tree *tree, uint32_t caller, uint32_t location)
{
    uint32_t row = caller + 1;

    if (!caller)
        return root_node(tree, location);
    if (row < tree->nodes.count) {
        const struct profile_stack *next = &tree->nodes.items[row];

        if (next->caller == caller && next->frame == location)
            return row;
        row = id_map_get(&tree->node_by_key, caller, location);
        if (row)
            return row;
        row = (uint32_t)tree->nodes.count;
        id_map_set(&tree->node_by_key, caller, location, row);
    }
    array_push(&tree->nodes, (struct profile_stack){caller, location});
    return row;
}

uint32_t location_tree_copy(struct location_tree *to, const struct location_tree *from,
                            uint32_t node, struct location_tree_copies *copies)
{
    array_extend(&copies->nodes, from->nodes.count);
    array_extend(&copies->locations, from->locations.count);
    for (; node && !copies->nodes.items[node]; node = from->nodes.items[node].caller)
        array_push(&copies->path, node);

    uint32_t copy = copies->nodes.items[node];

    while (copies->path.count) {
        node = copies->path.items[--copies->path.count];

        uint32_t location = from->nodes.items[node].frame;
        uint32_t *location_copy = &copies->locations.items[location];

        if (!*location_copy)
            *location_copy = location_tree_location(to, from->locations.items[location]);
        copy = copies->nodes.items[node] = location_tree_node(to, copy, *location_copy);
    }
    return copy;
}

void location_tree_copies_free(struct location_tree_copies *copies)
{
    array_free(&copies->locations);
    array_free(&copies->nodes);
    array_free(&copies->path);
}
