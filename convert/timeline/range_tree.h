/*
 * Maps from address ranges to numbers that keep their past. A change gives a new root and leaves
 * the old one good, sharing all that did not change; so a fork copies one number.
 */
#pragma once

#include "format/support/array.h"

struct range_node {
    uint64_t start, end;
    uint32_t value;
    uint32_t left, right;
    uint32_t edition;
};

/* The nodes of all trees. A zeroed forest is empty, and root 0 is the empty tree. */
struct range_forest {
    ARRAY(struct range_node) nodes;
    uint64_t seed;
};

/*
 * The root of the tree in which [start, end) gives `value`. Nodes made under the same `edition`
 * are changed in place, so pass a new one to keep the tree at `root` as it is.
 */
uint32_t range_tree_set(struct range_forest *forest, uint32_t root, uint32_t edition,
                        uint64_t start, uint64_t end, uint32_t value);

/* Some range that overlaps [start, end), or NULL. */
const struct range_node *range_tree_find(const struct range_forest *forest, uint32_t root,
                                         uint64_t start, uint64_t end);

void range_forest_free(struct range_forest *forest);
