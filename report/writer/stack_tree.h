/* Stacks as a tree that has a node for each inlined frame too, and merges frames by a key. */
#pragma once

#include "format/profile.h"
#include "format/support/hash.h"

struct stack_node {
    uint32_t parent; /* a lower node; 0 at a root */
    uint32_t key;
};

/* Nodes are numbered from 1: node N is `nodes.items[N - 1]`. A zeroed tree is empty. */
struct stack_tree {
    ARRAY(struct stack_node) nodes;
    struct id_map children;
};

/* How one profile's stacks enter a tree. Several may enter the same. Set the first four fields. */
struct stack_mapper {
    struct stack_tree *tree;
    const struct profile *profile;
    uint32_t (*frame_key)(void *context, uint32_t frame);
    void *context;

    u32_array stack_nodes; /* indexed by stack; 0 until it has entered */
    u32_array pending, chain;
};

/* The node of the stack's innermost frame. It adds the nodes that the tree lacks. */
uint32_t stack_mapper_node(struct stack_mapper *mapper, uint32_t stack);

void stack_mapper_free(struct stack_mapper *mapper);
void stack_tree_free(struct stack_tree *tree);
