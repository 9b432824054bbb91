/* Treaps with path copying. */
#include "convert/timeline/range_tree.h"

#include "format/support/hash.h"
#include "format/support/units.h"

struct change {
    struct range_forest *forest;
    uint32_t edition;
};

/* Good until the next node is added. */
static struct range_node *node_at(const struct change *change, uint32_t index)
{
    return &change->forest->nodes.items[index];
}

static uint32_t add_node(const struct change *change, struct range_node node)
{
    node.edition = change->edition;
    array_push(&change->forest->nodes, node);
    return (uint32_t)change->forest->nodes.count - 1;
}

static uint32_t with_children(const struct change *change, uint32_t index, uint32_t left,
                              uint32_t right)
{
    struct range_node *node = node_at(change, index);

    if (node->left == left && node->right == right)
        return index;
    if (node->edition != change->edition)
        index = add_node(change, *node);
    node_at(change, index)->left = left;
    node_at(change, index)->right = right;
    return index;
}

static uint32_t join(const struct change *change, uint32_t low, uint32_t high)
{
    if (!low || !high)
        return low | high;

    struct range_node a = *node_at(change, low), b = *node_at(change, high);
    uint64_t seed = change->forest->seed;

    if (hash_pair(a.start, seed) > hash_pair(b.start, seed))
        return with_children(change, low, a.left, join(change, a.right, high));
    return with_children(change, high, join(change, low, b.left), b.right);
}

/* Into the ranges that start below `address`, and the rest. */
static void split(const struct change *change, uint32_t root, uint64_t address, uint32_t *low,
                  uint32_t *high)
{
    if (!root) {
        *low = *high = 0;
        return;
    }

    struct range_node node = *node_at(change, root);

    if (node.start < address) {
        split(change, node.right, address, low, high);
        *low = with_children(change, root, node.left, *low);
    } else {
        split(change, node.left, address, low, high);
        *high = with_children(change, root, *high, node.right);
    }
}

static uint32_t append(const struct change *change, uint32_t root, uint64_t start, uint64_t end,
                       uint32_t value)
{
    return start < end
               ? join(change, root, add_node(change, (struct range_node){start, end, value}))
               : root;
}

/* The range that holds `address`, or else an empty one there. */
static struct range_node range_around(const struct range_forest *forest, uint32_t root,
                                      uint64_t address)
{
    const struct range_node *node = range_tree_find(forest, root, address, address + 1);

    return node ? *node : (struct range_node){address, address};
}

uint32_t range_tree_set(struct range_forest *forest, uint32_t root, uint32_t edition,
                        uint64_t start, uint64_t end, uint32_t value)
{
    const struct change change = {forest, edition};
    struct range_node first = range_around(forest, root, start);
    struct range_node last = range_around(forest, root, end - 1);
    uint32_t low, covered, high;

    if (!forest->nodes.count) {
        /* The shape changes no result, and input that cannot know it cannot make it deep. */
        forest->seed = now_ns();
        add_node(&change, (struct range_node){0});
    }
    split(&change, root, first.start, &low, &high);
    split(&change, high, end, &covered, &high);
    low = append(&change, low, first.start, start, first.value);
    low = append(&change, low, start, end, value);
    low = append(&change, low, end, last.end, last.value);
    return join(&change, low, high);
}

const struct range_node *range_tree_find(const struct range_forest *forest, uint32_t root,
                                         uint64_t start, uint64_t end)
{
    while (root) {
        const struct range_node *node = &forest->nodes.items[root];

        if (start < node->end && node->start < end)
            return node;
        root = start < node->start ? node->left : node->right;
    }
    return NULL;
}

void range_forest_free(struct range_forest *forest)
{
    array_free(&forest->nodes);
}
