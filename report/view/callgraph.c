/* Each function, with those that call it and those that it calls. */
#include "report/aggregate/call_tree.h"
#include "report/view/layout.h"

enum { FUNCTIONS_ON_A_TERMINAL = 10 };

static void add_neighbours(struct layout *layout, const struct calls *calls, uint32_t group,
                           enum call_end end)
{
    entry_array entries = layout_neighbours(calls, group, end);

    layout_sort(layout, &entries);
    array_each (entry, &entries)
        layout_add_row(layout, entry,
                       (struct row){.role = end == END_CALLER ? ROW_CALLER : ROW_CALLEE});
    array_free(&entries);
}

static void limit_functions(struct layout *layout, entry_array *entries)
{
    uint64_t top = layout->report->options->top;
    struct table *table = layout->table;

    if (!top && table->footer && entries->count > FUNCTIONS_ON_A_TERMINAL) {
        top = FUNCTIONS_ON_A_TERMINAL;
        free(table->footer);
        table->footer = string_printf("The %d hottest, without calls under %g%%; see --top and -t.",
                                      FUNCTIONS_ON_A_TERMINAL, layout->threshold_percent);
    }
    if (top)
        entries->count = MIN(entries->count, top);
}

static bool tabulate(const struct report *report, struct table *table, struct error *err UNUSED)
{
    struct layout layout;
    struct calls calls;
    entry_array entries = {0};

    table->shape = TABLE_GRAPH;
    layout_init(&layout, report, table, TOTAL_THEN_OWN);
    layout_add_function_fields(&layout);
    layout_prune_for_terminal(&layout);
    layout.own_first = !report->options->inclusive;
    groups_add_up(&layout.groups);

    struct call_tree *tree = call_tree_new(&layout.groups);
    struct measure *totals = call_tree_totals(tree);

    call_tree_find_calls(tree, &calls);
    call_tree_free(tree);
    layout_add_columns(&layout, groups_end(&layout.groups) + calls.list.count);
    for (uint32_t group = 1; group < groups_end(&layout.groups); group++)
        array_push(&entries,
                   (struct entry){group, &layout.groups.own.items[group], &totals[group]});
    layout_sort(&layout, &entries);
    limit_functions(&layout, &entries);
    layout_reorder(&layout, &entries);
    array_each (entry, &entries) {
        layout_add_row(&layout, entry, (struct row){0});
        add_neighbours(&layout, &calls, entry->group, END_CALLER);
        add_neighbours(&layout, &calls, entry->group, END_CALLEE);
    }
    array_free(&entries);
    calls_free(&calls);
    free(totals);
    layout_free(&layout);
    return true;
}

const struct view callgraph_view = {"callgraph", BY_STACK, .takes_diff = true,
                                    .shows_callers = true, .tabulate = tabulate};
