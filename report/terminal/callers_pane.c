/* One function's part of the call graph. */
#include "format/support/text.h"
#include "report/terminal/pane.h"

/* Finding the calls is the slow part, so they are kept from one function to the next. */
struct callers_state {
    struct layout layout;
    struct measure *totals;
    struct calls calls;
};

static void free_state(void *field)
{
    struct callers_state *state = field;

    calls_free(&state->calls);
    free(state->totals);
    layout_free(&state->layout);
    free(state);
}

static struct callers_state *find_calls(struct pane *pane)
{
    struct callers_state *state = NEW(struct callers_state);
    struct layout *layout = &state->layout;

    pane->table.shape = TABLE_GRAPH;
    layout_init(layout, &pane->report, &pane->table, TOTAL_THEN_OWN);
    layout_add_function_fields(layout);
    groups_add_up(&layout->groups);

    struct call_tree *tree = call_tree_new(&layout->groups);

    state->totals = call_tree_totals(tree);
    call_tree_find_calls(tree, &state->calls);
    call_tree_free(tree);
    layout_add_columns(layout, groups_end(&layout->groups) + state->calls.list.count);
    return state;
}

/* The place's function or, if it names none, the hottest. Gives 0 if it has no samples. */
static uint32_t find_group(const struct groups *groups, const struct place *place)
{
    uint32_t found = 0;

    for (uint32_t group = 1; group < groups_end(groups); group++) {
        const struct cell *labels = groups_labels(groups, group) + groups->fields.count;

        if (place->symbol && (!same_string(labels[-1].text, place->symbol) ||
                              (place->image && !same_string(labels[-2].text, place->image))))
            continue;
        if (!found ||
            groups->own.items[group].amount.weight > groups->own.items[found].amount.weight)
            found = group;
    }
    return found;
}

static void add_entries(struct layout *layout, entry_array *entries, enum row_role role,
                        const char *title)
{
    layout_sort(layout, entries);
    array_each (entry, entries)
        layout_add_row(layout, entry,
                       (struct row){.role = role, .title = entry == entries->items ? title : NULL});
    array_free(entries);
}

static void add_neighbours(struct callers_state *state, uint32_t group, enum call_end end)
{
    entry_array entries = layout_neighbours(&state->calls, group, end);

    add_entries(&state->layout, &entries, end == END_CALLER ? ROW_CALLER : ROW_CALLEE,
                end == END_CALLER ? "Called by" : "Calls");
}

static bool fill(struct pane *pane, const struct place *place, struct error *err)
{
    struct callers_state *state = pane->state = pane->state ?: find_calls(pane);
    struct layout *layout = &state->layout;
    uint32_t group = find_group(&layout->groups, place);
    entry_array itself = {0};

    if (!group && place->symbol)
        return fail(err, "no selected sample is in %s", place->symbol);
    pane->table.rows.count = pane->table.cells.count = 0;
    if (group) {
        array_push(&itself,
                   (struct entry){group, &layout->groups.own.items[group], &state->totals[group]});
        add_entries(layout, &itself, ROW_MAIN, NULL);
        add_neighbours(state, group, END_CALLER);
        add_neighbours(state, group, END_CALLEE);
    }
    list_set(&pane->list, &pane->table, NULL, pane->options.terminal);
    return true;
}

const struct pane_type callers_pane = {fill, free_state,
                                       .hints = "Enter go there  a source  Esc back  / search"};
