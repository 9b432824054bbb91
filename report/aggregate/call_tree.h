/*
 * The selected stacks as paths of groups. A profile can have millions of distinct stacks, so the
 * tree is never built whole: totals take one pass, and a view opens only the nodes that it shows.
 */
#pragma once

#include "report/aggregate/groups.h"

struct call_tree;

/* `groups` must be by code, and outlive the tree. They gain those of the callers. */
struct call_tree *call_tree_new(struct groups *groups);
void call_tree_free(struct call_tree *tree);

/* No fewer than it has nodes, but for inlined ones. */
size_t call_tree_size(const struct call_tree *tree);

/* In all totals a sample counts once, however often a group or a call recurs in its stack. */

/* Indexed by group, with callees. The caller frees them. */
struct measure *call_tree_totals(struct call_tree *tree);

enum call_end { END_CALLER, END_CALLEE };

/* All the calls of one group by another. */
struct call {
    uint32_t groups[END_CALLEE + 1]; /* the caller is 0 for a root */
    uint32_t next[END_CALLEE + 1];   /* the callee's next caller, and the caller's next callee */
    struct measure total;
};

struct calls {
    ARRAY(struct call) list; /* from 1 */
    ARRAY(uint32_t)
    first[END_CALLEE + 1]; /* by group: a call by one of its callers, and of a callee */
};

void call_tree_find_calls(struct call_tree *tree, struct calls *calls);
void calls_free(struct calls *calls);

struct call_node {
    uint32_t group;
    struct measure own, total;
    size_t first, end; /* of its level's places */
};

/* The nodes below one node. */
struct call_level {
    ARRAY(struct call_node) nodes;
    ARRAY(struct call_place) places;
};

/*
 * Fills a zeroed `level` with the callees of `node`, which is in `above`; or with the roots, for
 * NULL. In an `inverted` tree the running code is at the roots, and callers are below.
 */
void call_tree_open(struct call_tree *tree, bool inverted, const struct call_level *above,
                    const struct call_node *node, struct call_level *level);
void call_level_free(struct call_level *level);
