/* The selected stacks as paths of groups, from their roots down. */
#pragma once

#include "report/aggregate/groups.h"

struct call_node {
    uint32_t parent; /* a lower number */
    uint32_t group;
    uint32_t first_child, next_sibling; /* 0: none */
    struct measure own, total;
};

/* Node 0 stands above the roots, and has no group. */
typedef ARRAY(struct call_node) call_tree;

/*
 * `groups` must be by code. It gains those of the callers. Nodes whose total is under `min_percent`
 * may be left out; their samples stay in their callers' totals.
 */
void call_tree_build(call_tree *tree, struct groups *groups, double min_percent);

/*
 * Adds up, for each key below `key_end`, the samples whose path has a node with that key. They
 * count once, however often it recurs. The caller frees the sums.
 */
struct measure *call_tree_totals(const call_tree *tree, const uint32_t *key_of_node,
                                 size_t key_end);
