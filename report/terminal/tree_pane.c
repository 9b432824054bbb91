/* The call tree, either way up, with rows that open and close. */
#include "report/terminal/pane.h"
#include "report/terminal/screen.h"

/*
 * Until the user says otherwise, a hot row is open, but shows only the larger of its callees. Each
 * small one would indent all the rest.
 */
#define HOT_PERCENT 10.0
#define LARGER_PERCENT 1.0
#define ALL_PERCENT 0.5

enum { WIDTH_FOR_IMAGES = 100 };

/* A search opens a row only as far as it must to show a match. */
enum opening { UNSAID, OPENED, CLOSED, LEADS_TO_MATCH };
enum { TAG_OPENING, TAG_MATCH };

struct tree_state {
    struct node_tree *tree;
    u32_array row_nodes;
    u64_array row_ids;
};

static void free_state(void *field)
{
    struct tree_state *state = field;

    node_tree_free(state->tree);
    array_free(&state->row_nodes);
    array_free(&state->row_ids);
    free(state);
}

/* Bottom up, only opening a node tells whether it has callers. Nearly all do. */
static bool may_have_children(const struct pane *pane, const struct tree_node *node)
{
    const struct measure *own = node->entry.own, *total = node->entry.total;

    if (node->opened)
        return node->child_count;
    return pane->options.invert || total->amount.samples > own->amount.samples ||
           total->base.samples > own->base.samples;
}

static bool is_open(const struct pane *pane, const struct tree_node *node)
{
    const struct tree_state *state = pane->state;
    const struct bookmark *bookmark = pane->bookmark;
    enum opening opening = id_map_get(&bookmark->openings, node->id, TAG_OPENING);
    double percent = selection_percent(pane->report.selection, node->entry.total->amount);

    if (opening != UNSAID)
        return opening != CLOSED;
    if (node->parent && state->tree->nodes.items[node->parent].child_count == 1)
        return true;
    if (bookmark->rule == OPEN_HOT)
        return !pane->options.invert && percent >= HOT_PERCENT;
    return bookmark->rule == OPEN_ALL && percent >= ALL_PERCENT;
}

static void add_row(struct pane *pane, uint32_t number, const char *sign)
{
    struct tree_state *state = pane->state;
    const struct tree_node *node = &state->tree->nodes.items[number];
    size_t count = pane->table.columns.count;

    layout_add_row(&state->tree->layout, &node->entry, (struct row){.depth = node->depth - 1});

    struct cell *cells = array_last(&pane->table.cells) + 1 - count;

    memmove(cells + 1, cells, (count - 1) * sizeof *cells);
    cells[0] = text_cell(sign);
    array_push(&state->row_nodes, number);
    array_push(&state->row_ids, node->id);
}

static bool is_shown(const struct pane *pane, const struct tree_node *node)
{
    const struct tree_state *state = pane->state;
    const struct tree_node *parent = &state->tree->nodes.items[node->parent];
    const struct measure *total = node->entry.total;
    const struct diff *diff = pane->report.diff;
    const struct id_map *openings = &pane->bookmark->openings;

    return !node->parent || pane->bookmark->rule != OPEN_HOT || pane->options.invert ||
           parent->child_count == 1 || id_map_get(openings, parent->id, TAG_OPENING) == OPENED ||
           id_map_get(openings, node->id, TAG_MATCH) ||
           selection_percent(pane->report.selection, total->amount) >= LARGER_PERCENT ||
           (diff && selection_percent(diff->before, total->base) >= LARGER_PERCENT);
}

/* Returns whether those are all that it has. */
static bool push_children(const struct pane *pane, uint32_t number, u32_array *pending)
{
    struct node_tree *tree = ((struct tree_state *)pane->state)->tree;
    struct tree_node node = node_tree_open(tree, number);
    size_t end = pending->count + node.child_count;

    for (uint32_t i = node.child_count; i > 0; i--)
        if (is_shown(pane, &tree->nodes.items[node.first_child + i - 1]))
            array_push(pending, node.first_child + i - 1);
    return pending->count == end;
}

static void add_rows(struct pane *pane)
{
    struct tree_state *state = pane->state;
    struct node_tree *tree = state->tree;
    u32_array pending = {0};

    pane->table.rows.count = pane->table.cells.count = 0;
    state->row_nodes.count = state->row_ids.count = 0;
    push_children(pane, 0, &pending);
    while (pending.count) {
        uint32_t number = pending.items[--pending.count];
        bool shows_all = may_have_children(pane, &tree->nodes.items[number]) &&
                         is_open(pane, &tree->nodes.items[number]) &&
                         push_children(pane, number, &pending);

        add_row(pane, number,
                !may_have_children(pane, &tree->nodes.items[number]) ? " "
                : shows_all                                          ? "-"
                                                                     : "+");
    }
    array_free(&pending);
    list_set(&pane->list, &pane->table, &state->row_ids, pane->options.terminal);
}

static bool fill(struct pane *pane, const struct place *place UNUSED, struct error *err UNUSED)
{
    if (!pane->state) {
        struct tree_state *state = pane->state = NEW(struct tree_state);
        struct table *table = &pane->table;

        state->tree = node_tree_new(&pane->report, table, NODES_AS_ROWS);
        (void)array_add(&table->columns);
        memmove(table->columns.items + 1, table->columns.items,
                (table->columns.count - 1) * sizeof *table->columns.items);
        table->columns.items[0] = (struct column){NULL, "", CELL_WORD};
    }
    array_last(&pane->table.columns)[-1].heading =
        pane->options.terminal.width >= WIDTH_FOR_IMAGES ? "image" : NULL;
    add_rows(pane);
    return true;
}

/* The cursor stays on its node or, if that is now hidden, goes to the nearest one above. */
static void refill(struct pane *pane)
{
    const struct tree_state *state = pane->state;
    struct list_mark mark = list_mark(&pane->list);
    uint32_t shown = mark.is_set ? state->row_nodes.items[mark.row] : 0;
    const struct tree_node *nodes = state->tree->nodes.items;

    for (uint32_t node = shown; nodes[node].parent; node = nodes[node].parent)
        if (!is_open(pane, &nodes[nodes[node].parent]) || !is_shown(pane, &nodes[node]))
            shown = nodes[node].parent;
    mark.row_id = nodes[shown].id;
    pane->bookmark->version++;
    add_rows(pane);
    list_go_to_mark(&pane->list, mark);
}

static bool set_rule(struct pane *pane, int rule)
{
    id_map_free(&pane->bookmark->openings);
    pane->bookmark->openings = (struct id_map){0};
    pane->bookmark->rule = rule;
    refill(pane);
    return true;
}

static bool press(struct pane *pane, int key)
{
    const struct tree_state *state = pane->state;
    size_t row = list_row(&pane->list);

    if (row == SIZE_MAX)
        return false;
    if (key == 'E' || key == 'C')
        return set_rule(pane, key == 'E' ? OPEN_ALL : OPEN_NONE);

    const struct tree_node *node = &state->tree->nodes.items[state->row_nodes.items[row]];
    char sign = *table_row_cells(&pane->table, row)->text;
    bool shows_children = row + 1 < state->row_nodes.count &&
                          pane->table.rows.items[row + 1].depth > pane->table.rows.items[row].depth;
    bool closes = key == PRESSED_LEFT || key == '-' || sign == '-';

    if (key == PRESSED_LEFT && !shows_children) {
        while (node->parent && state->row_nodes.items[row] != node->parent)
            row--;
        list_go_to_row(&pane->list, row);
    } else if (key == PRESSED_RIGHT && sign == '-') {
        list_go_to_row(&pane->list, row + 1);
    } else if (key != PRESSED_LEFT && key != PRESSED_RIGHT && key != PRESSED_ENTER && key != 'e' &&
               key != '+' && key != '-') {
        return false;
    } else if (sign != ' ') {
        id_map_set(&pane->bookmark->openings, node->id, TAG_OPENING, closes ? CLOSED : OPENED);
        refill(pane);
    }
    return true;
}

static bool find(struct pane *pane, const struct search *search, int step)
{
    const struct tree_state *state = pane->state;
    struct id_map *openings = &pane->bookmark->openings;
    path_array paths = {0};

    if (step && list_find(&pane->list, search, step))
        return true;
    search_paths(search, state->tree, &paths);
    array_each (path, &paths) {
        array_each (id, path) {
            id_map_set(openings, *id, TAG_MATCH, true);
            if (id < array_last(path) && id_map_get(openings, *id, TAG_OPENING) != OPENED)
                id_map_set(openings, *id, TAG_OPENING, LEADS_TO_MATCH);
        }
    }
    paths_free(&paths);
    refill(pane);
    return list_find(&pane->list, search, step);
}

const struct pane_type tree_pane = {fill, free_state, press, find,
                                    .hints = "Enter open  c callers  a source  / search"};
