#include "report/terminal/search.h"

#include "format/support/sort.h"
#include "format/support/text.h"
#include "report/select/regex.h"
#include "report/source/lookup.h"

void search_set(struct search *search, const char *text)
{
    struct error ignored;

    search_free(search);
    search->text = string_copy(text);
    search->ignores_case = !strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (strpbrk(text, "^$.*+?|[({\\"))
        search->regex = name_regex_new(text, &ignored);
}

void search_free(struct search *search)
{
    free(search->text);
    name_regex_free(search->regex);
    *search = (struct search){0};
}

bool search_matches(const struct search *search, const char *name)
{
    return search->text && ((search->ignores_case ? strcasestr : strstr)(name, search->text) ||
                            (search->regex && name_regex_matches(search->regex, name)));
}

static bool cell_matches(const struct search *search, const struct column *column,
                         const struct cell *cell)
{
    const char *item = cell->text;

    if (same_string(column->heading, "tid") || same_string(column->heading, "pid"))
        return cell->number && cell->number == strtoull(search->text, NULL, 10);
    for (size_t left = column->type == CELL_LIST ? list_length(cell) : holds_text(column->type);
         left; left--, item = list_next(item))
        if (search_matches(search, item))
            return true;
    return false;
}

bool search_matches_row(const struct search *search, const struct table *table, size_t row)
{
    const struct cell *cells = table_row_cells(table, row);

    for (size_t i = 0; search->text && i < table->columns.count; i++)
        if (table->columns.items[i].heading && cells[i].set &&
            cell_matches(search, &table->columns.items[i], &cells[i]))
            return true;
    return false;
}

enum { UNTRIED, MATCHES, DIFFERS };

struct finder {
    const struct search *search;
    struct node_tree *tree;
    const struct profile *profile;
    ARRAY(uint8_t) by_group;
};

struct ranked_stack {
    uint64_t lightness;
    uint32_t stack;
};

static uint32_t group_of(struct finder *finder, uint32_t frame)
{
    return groups_of_frame(&finder->tree->layout.groups, SIDE_CURRENT, frame);
}

static bool group_matches(struct finder *finder, uint32_t group)
{
    const struct groups *groups = &finder->tree->layout.groups;
    const char *symbol = groups_labels(groups, group)[groups->fields.count - 1].text;

    array_extend(&finder->by_group, group + 1);
    if (finder->by_group.items[group] == UNTRIED)
        finder->by_group.items[group] = search_matches(finder->search, symbol) ? MATCHES : DIFFERS;
    return finder->by_group.items[group] == MATCHES;
}

/* For each stack, whether any of its frames matches. */
static bool *mark_stacks(struct finder *finder)
{
    const struct profile *profile = finder->profile;
    bool inlines = finder->tree->layout.groups.grouping.inlines;
    bool *frames = memory_zeroed(profile->frames.count, sizeof *frames);
    bool *stacks = memory_zeroed(profile->stacks.count, sizeof *stacks);

    for (uint32_t frame = 1; frame < profile->frames.count; frame++)
        frames[frame] = group_matches(finder, group_of(finder, frame)) ||
                        (inlines && frames[profile->frames.items[frame].inlined_into]);
    for (size_t i = 1; i < profile->stacks.count; i++)
        stacks[i] =
            frames[profile->stacks.items[i].frame] || stacks[profile->stacks.items[i].caller];
    free(frames);
    return stacks;
}

static void find_path(struct finder *finder, uint32_t stack, u32_array *frames, u64_array *path)
{
    const struct view_options *options = finder->tree->layout.report->options;

    stack_frames(finder->profile, stack, options->inlines, frames);
    for (size_t i = 0; i < frames->count; i++) {
        uint32_t group =
            group_of(finder, frames->items[options->invert ? frames->count - 1 - i : i]);

        array_push(path, node_tree_id(finder->tree, i ? *array_last(path) : 0, group));
        if (group_matches(finder, group))
            break;
    }
}

void search_paths(const struct search *search, struct node_tree *tree, path_array *paths)
{
    enum { MAX_STACKS = 20 * MAX_MATCH_PATHS };
    const struct selection *selection = tree->layout.report->selection;
    struct finder finder = {search, tree, &selection->profile};
    bool *has_match = mark_stacks(&finder);
    ARRAY(struct ranked_stack) ranked = {0};
    struct id_map found = {0};
    u32_array frames = {0};

    array_each (bucket, &selection->buckets)
        if (has_match[bucket->stack])
            array_push(&ranked, (struct ranked_stack){~bucket->amount.weight, bucket->stack});
    array_sort_by(&ranked, lightness);
    for (size_t i = 0; i < MIN(ranked.count, MAX_STACKS) && paths->count < MAX_MATCH_PATHS; i++) {
        u64_array path = {0};

        find_path(&finder, ranked.items[i].stack, &frames, &path);
        if (!path.count || id_map_get(&found, *array_last(&path), 0)) {
            array_free(&path);
            continue;
        }
        id_map_set(&found, *array_last(&path), 0, 1);
        array_push(paths, path);
    }
    free(has_match);
    array_free(&ranked);
    array_free(&frames);
    array_free(&finder.by_group);
    id_map_free(&found);
}

void paths_free(path_array *paths)
{
    array_each (path, paths)
        array_free(path);
    array_free(paths);
}
