/* The call tree, from the roots down or from the running code up. */
#include "report/aggregate/call_tree.h"
#include "report/view/layout.h"

/* The children of one row. */
struct level {
    struct call_level calls;
    entry_array entries;
    size_t next;
};

struct walk {
    struct layout layout;
    struct call_tree *tree;
    ARRAY(struct level) levels;
};

/* Opens the level below `entry` of the last level; or the first level, for NULL. */
static void open_level(struct walk *walk, const struct entry *entry)
{
    const struct view_options *options = walk->layout.report->options;
    const struct call_level *above = entry ? &array_last(&walk->levels)->calls : NULL;
    struct level level = {0};

    call_tree_open(walk->tree, options->invert, above,
                   entry ? &above->nodes.items[entry->reference] : NULL, &level.calls);
    array_each (node, &level.calls.nodes)
        array_push(&level.entries, (struct entry){node->group, &node->own, &node->total,
                                                  (uint32_t)level.entries.count});
    layout_sort(&walk->layout, &level.entries);
    if (options->top)
        level.entries.count = MIN(level.entries.count, options->top);
    layout_reorder(&walk->layout, &level.entries);
    array_push(&walk->levels, level);
}

/* Without recursion, since a stack may be deeper than ours. */
static void add_rows(struct walk *walk)
{
    open_level(walk, NULL);
    while (walk->levels.count) {
        struct level *level = array_last(&walk->levels);

        if (level->next < level->entries.count) {
            const struct entry *entry = &level->entries.items[level->next++];

            layout_add_row(&walk->layout, entry,
                           (struct row){.depth = (uint32_t)walk->levels.count - 1});
            open_level(walk, entry);
        } else {
            array_free(&level->entries);
            call_level_free(&level->calls);
            walk->levels.count--;
        }
    }
}

static bool tabulate(const struct report *report, struct table *table, struct error *err UNUSED)
{
    struct walk walk = {0};

    table->shape = TABLE_TREE;
    layout_init(&walk.layout, report, table, report->options->invert ? TOTAL_ONLY : TOTAL_THEN_OWN);
    layout_add_function_fields(&walk.layout);
    layout_prune_for_terminal(&walk.layout);
    walk.tree = call_tree_new(&walk.layout.groups);
    layout_add_columns(&walk.layout, call_tree_size(walk.tree));
    add_rows(&walk);
    array_free(&walk.levels);
    call_tree_free(walk.tree);
    layout_free(&walk.layout);
    return true;
}

const struct view tree_view = {"tree", BY_STACK, .takes_diff = true, .shows_callers = true,
                               .tabulate = tabulate};
