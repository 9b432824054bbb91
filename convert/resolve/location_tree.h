/* Distinct places in code, and the distinct stacks made of them. Rows count from 1. */
#pragma once

#include "convert/jit/jit.h"
#include "format/support/hash.h"

struct location {
    uint32_t module;
    uint64_t address;
    const struct jit_code *code; /* what lay there, if it was generated */
};

struct location_tree {
    ARRAY(struct location) locations;
    ARRAY(struct profile_stack) nodes; /* their `frame` is a location */
    struct id_map location_by_key, tag_by_code, node_by_key;
    u32_array root_by_location;
};

void location_tree_init(struct location_tree *tree);
void location_tree_free(struct location_tree *tree);

uint32_t location_tree_location(struct location_tree *tree, struct location location);
/* `caller` is 0 for a root. */
uint32_t location_tree_node(struct location_tree *tree, uint32_t caller, uint32_t location);

/* Which rows of one tree have been copied to another, and where. A zeroed one is empty. */
struct location_tree_copies {
    u32_array locations, nodes;
    u32_array path; /* scratch */
};

/* The node of `to` for the stack that `node` is in `from`. */
uint32_t location_tree_copy(struct location_tree *to, const struct location_tree *from,
                            uint32_t node, struct location_tree_copies *copies);
void location_tree_copies_free(struct location_tree_copies *copies);
