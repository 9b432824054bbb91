/* The call tree, from the roots down or from the running code up. */
#include "report/aggregate/call_tree.h"
#include "report/view/layout.h"

/* In an inverted tree: the samples of the node `leaf`, on their way up at the node `at`. */
struct climber {
    uint32_t group, at, leaf;
};

/* The children of one row. */
struct level {
    entry_array entries;
    size_t next;
    /* In an inverted tree, entries refer to these. */
    struct flock {
        size_t first, end; /* of `climbers` */
        struct measure total;
    } * flocks;
};

struct walk {
    struct layout layout;
    call_tree tree;
    ARRAY(struct climber) climbers;
    ARRAY(struct level) levels;
};

static void find_callees(struct walk *walk, uint32_t parent, struct level *level)
{
    const struct call_node *nodes = walk->tree.items;

    for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling)
        array_push(&level->entries, (struct entry){nodes[child].group, &nodes[child].own,
                                                   &nodes[child].total, child});
}

static int compare_climbers(const void *a, const void *b)
{
    return COMPARE(((const struct climber *)a)->group, ((const struct climber *)b)->group);
}

/* Splits a flock by the groups that its climbers are at, and moves each on to its caller. */
static void find_callers(struct walk *walk, struct flock flock, struct level *level)
{
    static const struct measure nothing;
    const struct call_node *nodes = walk->tree.items;
    struct climber *climbers = walk->climbers.items;
    ARRAY(struct flock) flocks = {0};

    for (size_t i = flock.first; i < flock.end; i++) {
        climbers[i].group = nodes[climbers[i].at].group;
        climbers[i].at = nodes[climbers[i].at].parent;
    }
    if (flock.end - flock.first > 1)
        qsort(climbers + flock.first, flock.end - flock.first, sizeof *climbers, compare_climbers);
    for (size_t i = flock.first; i < flock.end; i++) {
        if (!flocks.count || climbers[i].group != climbers[i - 1].group)
            array_add(&flocks)->first = i;
        array_last(&flocks)->end = i + 1;
        measure_add(&array_last(&flocks)->total, &nodes[climbers[i].leaf].own);
    }
    for (uint32_t i = 0; i < flocks.count; i++) {
        const struct measure *total = &flocks.items[i].total;
        uint32_t group = climbers[flocks.items[i].first].group;

        if (group)
            array_push(&level->entries,
                       (struct entry){group, walk->levels.count ? &nothing : total, total, i});
    }
    level->flocks = flocks.items;
}

/* Opens the level below `entry` of the last level; or the first level, for NULL. */
static void open_level(struct walk *walk, const struct entry *entry)
{
    const struct view_options *options = walk->layout.report->options;
    struct level level = {0};

    if (!options->invert)
        find_callees(walk, entry ? entry->reference : 0, &level);
    else if (entry)
        find_callers(walk, array_last(&walk->levels)->flocks[entry->reference], &level);
    else
        find_callers(walk, (struct flock){0, walk->climbers.count}, &level);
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
            free(level->flocks);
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
    call_tree_build(&walk.tree, &walk.layout.groups,
                    report->options->invert ? 0 : walk.layout.threshold_percent);
    layout_add_columns(&walk.layout, walk.tree.count);
    for (uint32_t node = 1; report->options->invert && node < walk.tree.count; node++)
        if (!measure_is_empty(&walk.tree.items[node].own))
            array_push(&walk.climbers, (struct climber){.at = node, .leaf = node});
    add_rows(&walk);
    array_free(&walk.levels);
    array_free(&walk.climbers);
    array_free(&walk.tree);
    layout_free(&walk.layout);
    return true;
}

const struct view tree_view = {"tree", BY_STACK, .takes_diff = true, .shows_callers = true,
                               .tabulate = tabulate};
