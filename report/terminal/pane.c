#include "report/terminal/pane.h"

#include <inttypes.h>

#include "format/support/text.h"

void bookmark_free(struct bookmark *bookmark)
{
    id_map_free(&bookmark->openings);
    array_free(&bookmark->path);
}

bool pane_tabulate(struct pane *pane, struct error *err)
{
    list_free(&pane->list);
    table_free(&pane->table);
    pane->table = (struct table){0};
    return pane->view->tabulate(&pane->report, &pane->table, err);
}

static bool fill_table(struct pane *pane, const struct place *place UNUSED, struct error *err)
{
    if (!pane_tabulate(pane, err))
        return false;
    list_set(&pane->list, &pane->table, NULL, pane->options.terminal);
    return true;
}

static bool fill_health(struct pane *pane, const struct place *place UNUSED, struct error *err)
{
    const struct report *report = &pane->report;
    struct table *table = &pane->table;

    if (!pane_tabulate(pane, err))
        return false;
    if (report->diff) {
        size_t first = table->rows.count;

        table->columns.count = 0; /* the view adds them again */
        if (!info_view.tabulate(
                &(struct report){report->options, report->diff->before, report->base_health}, table,
                err))
            return false;
        table->rows.items[first].title = "The base";
    }
    list_set(&pane->list, table, NULL, pane->options.terminal);
    return true;
}

/* The rows of wakers are only for text, so their cells have headings and no keys. */
static void find_waiter_or_waker(struct pane *pane, struct row_subject *subject)
{
    const struct table *table = &pane->table;
    size_t row = list_row(&pane->list);

    for (size_t i = 0; row != SIZE_MAX && i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        const struct cell *cell = &table_row_cells(table, row)[i];

        if (column->key || !cell->set)
            continue;
        if (same_string(column->heading, "tid")) {
            subject->narrowing = NARROW_TID;
            snprintf(subject->value, sizeof subject->value, "%" PRIu64, cell->number);
        }
        if (column->type == CELL_SYMBOL)
            subject->symbol = cell->text;
    }
}

static const struct pane_type code_pane = {fill_table,
                                           .hints = "Enter callers  a source  F focus  / search"};
static const struct pane_type tasks_pane = {fill_table,
                                            .hints = "Enter narrow  a source  / search"};
static const struct pane_type waits_pane = {fill_table, .subject = find_waiter_or_waker,
                                            .hints = "Enter stack  t thread  a source  / search"};
static const struct pane_type plain_pane = {fill_table, .hints = "/ search"};
static const struct pane_type health_pane = {fill_health, .hints = "/ search"};

static const struct pane_type *type_for(enum screen_kind kind)
{
    switch (kind) {
    case SCREEN_FUNCTIONS:
    case SCREEN_LINES:
    case SCREEN_ADDRESSES:
    case SCREEN_CORES:
        return &code_pane;
    case SCREEN_TREE:
    case SCREEN_BOTTOM_UP:
        return &tree_pane;
    case SCREEN_CALLERS:
        return &callers_pane;
    case SCREEN_FLAME:
        return &flame_pane;
    case SCREEN_SOURCE:
        return &source_pane;
    case SCREEN_TIMELINE:
        return &plain_pane;
    case SCREEN_HEALTH:
        return &health_pane;
    default:
        return screen_traits[kind].of_waits ? &waits_pane : &tasks_pane;
    }
}

struct pane *pane_new(enum screen_kind kind, const struct report *report, const struct view *view,
                      struct bookmark *bookmark)
{
    struct pane *pane = NEW(struct pane);

    *pane = (struct pane){type_for(kind), screen_traits[kind].view ?: view, *report->options,
                          *report, bookmark};
    pane->report.options = &pane->options;
    pane->options.invert = kind == SCREEN_BOTTOM_UP;
    return pane;
}

void pane_free(struct pane *pane)
{
    if (!pane)
        return;
    list_free(&pane->list);
    if (pane->state)
        pane->type->free_state(pane->state);
    table_free(&pane->table);
    free(pane->filled_for);
    free(pane);
}

static void set_bookmark(struct pane *pane)
{
    if (pane->list.table)
        pane->bookmark->mark = list_mark(&pane->list);
}

bool pane_show(struct pane *pane, const struct place *place, struct terminal terminal,
               struct error *err)
{
    bool inclusive = place->inclusive && screen_traits[place->kind].key == screen_traits[0].key;
    bool of_function = place->kind == SCREEN_SOURCE || place->kind == SCREEN_CALLERS;
    char *wanted =
        string_printf("%zu %u %d %d %s/%s", terminal.width, pane->bookmark->version, inclusive,
                      of_function && place->assembly, or_empty(of_function ? place->image : NULL),
                      or_empty(of_function ? place->symbol : NULL));
    bool is_stale = !same_string(wanted, or_empty(pane->filled_for)) ||
                    (of_function && !pane->bookmark->mark.is_set);

    free(pane->filled_for);
    pane->filled_for = NULL;
    pane->options.inclusive = inclusive;
    pane->options.terminal = terminal;
    /* Views cut a table to a terminal's height, and this one scrolls. */
    pane->options.terminal.height = 0;
    pane->list.height = pane->list.height ?: terminal.height * 3 / 4;
    if (is_stale && !pane->type->fill(pane, place, err)) {
        free(wanted);
        return false;
    }
    pane->filled_for = wanted;
    if (pane->bookmark->mark.is_set && pane->list.table)
        list_go_to_mark(&pane->list, pane->bookmark->mark);
    else
        set_bookmark(pane);
    return true;
}

bool pane_press(struct pane *pane, int key)
{
    bool taken = (pane->type->press && pane->type->press(pane, key)) ||
                 (pane->list.table && list_press(&pane->list, key));

    if (taken)
        set_bookmark(pane);
    return taken;
}

bool pane_find(struct pane *pane, const struct search *search, int step)
{
    bool found = pane->type->find ? pane->type->find(pane, search, step)
                                  : list_find(&pane->list, search, step);

    set_bookmark(pane);
    return found;
}

void pane_draw(struct pane *pane, size_t y, size_t height, const struct search *search)
{
    if (pane->type->draw)
        pane->type->draw(pane, y, height, search);
    else
        list_draw(&pane->list, y, height, search);
}

static void find_narrowing(const struct table *table, size_t row, struct row_subject *subject)
{
    /* The narrowest first. A diff knows threads and processes only by name. */
    static const struct {
        const char *key;
        enum narrowing narrowing;
    } columns[] = {{"tid", NARROW_TID},      {"pid", NARROW_PID}, {"thread", NARROW_COMM},
                   {"process", NARROW_COMM}, {"cpu", NARROW_CPU}, {"cgroup", NARROW_CGROUP},
                   {"host", NARROW_HOST}};

    for (size_t i = 0; i < COUNT_OF(columns) && subject->narrowing == NARROW_END; i++) {
        struct cell cell = table_cell(table, row, columns[i].key);

        if (!cell.set || strlen(or_empty(cell.text)) >= sizeof subject->value)
            continue;
        subject->narrowing = columns[i].narrowing;
        if (cell.text)
            snprintf(subject->value, sizeof subject->value, "%s", cell.text);
        else
            snprintf(subject->value, sizeof subject->value, "%" PRIu64, cell.number);
    }
}

struct row_subject pane_subject(struct pane *pane)
{
    const struct table *table = &pane->table;
    size_t row = list_row(&pane->list);
    struct row_subject subject = {table_cell(table, row, "symbol").text,
                                  table_cell(table, row, "image").text,
                                  table_cell(table, row, "line").number, NARROW_END};

    find_narrowing(table, row, &subject);
    if (pane->type->subject)
        pane->type->subject(pane, &subject);
    return subject;
}
