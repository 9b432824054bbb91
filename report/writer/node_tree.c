#include "report/writer/node_tree.h"

static uint64_t hash_text(const char *text)
{
    return hash_bytes(string_bytes(text));
}

struct node_tree *node_tree_new(const struct report *report, struct table *table,
                                enum node_order order)
{
    struct node_tree *tree = NEW(struct node_tree);
    const struct profile *profile = &report->selection->profile;
    struct tree_node root = {.entry.total = &tree->whole};

    table->shape = TABLE_TREE;
    layout_init(&tree->layout, report, table,
                report->options->invert ? TOTAL_ONLY : TOTAL_THEN_OWN);
    layout_add_function_fields(&tree->layout);
    tree->order = order;
    tree->calls = call_tree_new(&tree->layout.groups);
    layout_add_columns(&tree->layout, call_tree_size(tree->calls));
    tree->whole.amount = report->selection->total;
    if (report->diff) {
        tree->whole.base = report->diff->before->total;
        root.entry.change = report->diff->total;
    }
    array_push(&tree->nodes, root);
    for (size_t i = 1; i < profile->images.count; i++)
        id_map_set(&tree->image_kinds, hash_text(profile->images.items[i].name), 0,
                   profile->images.items[i].kind + 1);
    return tree;
}

void node_tree_free(struct node_tree *tree)
{
    if (!tree)
        return;
    array_each (node, &tree->nodes)
        call_level_free(&node->level);
    array_free(&tree->nodes);
    id_map_free(&tree->image_kinds);
    call_tree_free(tree->calls);
    layout_free(&tree->layout);
    free(tree);
}

/* A group's last two labels are its image and its symbol. */
static const char *label_from_end(const struct node_tree *tree, uint32_t group, size_t distance)
{
    const struct groups *groups = &tree->layout.groups;

    return groups_labels(groups, group)[groups->fields.count - distance].text;
}

uint64_t node_tree_id(const struct node_tree *tree, uint64_t parent_id, uint32_t group)
{
    return hash_pair(parent_id, hash_pair(hash_text(label_from_end(tree, group, 1)),
                                          hash_text(label_from_end(tree, group, 2))));
}

static int compare_names(const void *left, const void *right, void *context)
{
    const struct node_tree *tree = context;
    uint32_t a = ((const struct entry *)left)->group, b = ((const struct entry *)right)->group;

    return strcmp(label_from_end(tree, a, 1), label_from_end(tree, b, 1))
               ?: groups_compare(&tree->layout.groups, a, b);
}

struct tree_node node_tree_open(struct node_tree *tree, uint32_t number)
{
    struct tree_node node = tree->nodes.items[number];
    const struct call_level *above = number ? &tree->nodes.items[node.parent].level : NULL;
    entry_array entries = {0};

    if (node.opened)
        return node;
    call_tree_open(tree->calls, tree->layout.report->options->invert, above,
                   above ? &above->nodes.items[node.entry.reference] : NULL, &node.level);
    array_each (child, &node.level.nodes)
        array_push(&entries, (struct entry){child->group, &child->own, &child->total,
                                            (uint32_t)entries.count});
    layout_sort(&tree->layout, &entries);
    if (tree->order == NODES_AS_ROWS)
        layout_reorder(&tree->layout, &entries);
    else if (entries.count > 1)
        qsort_r(entries.items, entries.count, sizeof *entries.items, compare_names, tree);
    node.opened = true;
    node.first_child = (uint32_t)tree->nodes.count;
    node.child_count = (uint32_t)entries.count;
    array_each (entry, &entries)
        array_push(&tree->nodes, (struct tree_node){number, node.depth + 1,
                                                    .id = node_tree_id(tree, node.id, entry->group),
                                                    .entry = *entry});
    array_free(&entries);
    return tree->nodes.items[number] = node;
}

uint32_t node_tree_child(struct node_tree *tree, uint32_t node, uint64_t id)
{
    struct tree_node parent = node_tree_open(tree, node);

    for (uint32_t i = 0; i < parent.child_count; i++)
        if (tree->nodes.items[parent.first_child + i].id == id)
            return parent.first_child + i;
    return 0;
}

const char *node_tree_symbol(const struct node_tree *tree, uint32_t node)
{
    return node ? label_from_end(tree, tree->nodes.items[node].entry.group, 1) : "all";
}

const char *node_tree_image(const struct node_tree *tree, uint32_t node)
{
    return node ? label_from_end(tree, tree->nodes.items[node].entry.group, 2) : "";
}

enum image_kind node_tree_image_kind(const struct node_tree *tree, uint32_t node)
{
    uint32_t known = id_map_get(&tree->image_kinds, hash_text(node_tree_image(tree, node)), 0);

    if (!node)
        return IMAGE_MARKER;
    return known ? (enum image_kind)(known - 1) : IMAGE_NATIVE;
}
