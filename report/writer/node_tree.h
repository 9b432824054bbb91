/* A call tree that keeps the nodes which were asked for, for flame graphs and for browsing. */
#pragma once

#include "report/aggregate/call_tree.h"
#include "report/view/layout.h"

struct tree_node {
    uint32_t parent, depth;
    uint32_t first_child, child_count; /* once it is opened; they are in a row */
    bool opened;
    uint64_t id;        /* of its path of names, and so the same in any selection's tree */
    struct entry entry; /* the root's has no group */
    struct call_level level;
};

enum node_order { NODES_AS_ROWS, NODES_BY_NAME };

/* Node 0 is the root, which stands for all samples. */
struct node_tree {
    struct layout layout; /* has given its table the columns of --tree */
    enum node_order order;
    struct call_tree *calls;
    struct measure whole;
    struct id_map image_kinds;
    ARRAY(struct tree_node) nodes;
};

/* It is bottom up if the report's options say so. The arguments outlive it. */
struct node_tree *node_tree_new(const struct report *report, struct table *table,
                                enum node_order order);
void node_tree_free(struct node_tree *tree);

/* Adds the node's children, unless it has them, and gives the node. Nodes move when this grows. */
struct tree_node node_tree_open(struct node_tree *tree, uint32_t number);
/* The child with that id; or 0. */
uint32_t node_tree_child(struct node_tree *tree, uint32_t node, uint64_t id);
/* The id that a child of this group has below a node of `parent_id`. The root's is 0. */
uint64_t node_tree_id(const struct node_tree *tree, uint64_t parent_id, uint32_t group);

/* The root is "all", in the image "". */
const char *node_tree_symbol(const struct node_tree *tree, uint32_t node);
const char *node_tree_image(const struct node_tree *tree, uint32_t node);
enum image_kind node_tree_image_kind(const struct node_tree *tree, uint32_t node);
