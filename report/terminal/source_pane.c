/* A function's source and instructions. */
#include "format/support/text.h"
#include "report/terminal/pane.h"
#include "report/terminal/screen.h"

enum { FUNCTIONS_WITHOUT_A_NAME = 5 };

struct heat {
    uint64_t own, total;
    size_t row;
};

static struct heat heat_of(const struct table *table, size_t row)
{
    return (struct heat){table_cell(table, row, "samples").number,
                         table_cell(table, row, "total_samples").number, row};
}

static int compare_heat(struct heat a, struct heat b)
{
    return COMPARE(a.own, b.own) ?: COMPARE(a.total, b.total) ?: COMPARE(b.row, a.row);
}

/* The hottest row, of `line` unless that is 0. */
static size_t hottest_row(const struct table *table, uint64_t line)
{
    struct heat best = {0};

    for (size_t row = 0; row < table->rows.count; row++)
        if ((!line || table_cell(table, row, "line").number == line) &&
            compare_heat(heat_of(table, row), best) > 0)
            best = heat_of(table, row);
    return best.row;
}

/* The next colder row that has samples or, for a `step` of -1, the next hotter; or `from`. */
static size_t next_in_heat(const struct table *table, size_t from, int step)
{
    struct heat start = heat_of(table, from), best = start;

    for (size_t row = 0; row < table->rows.count; row++) {
        struct heat heat = heat_of(table, row);

        if (heat.total && step * compare_heat(start, heat) > 0 &&
            (best.row == from || step * compare_heat(heat, best) > 0))
            best = heat;
    }
    return best.row;
}

static bool fill(struct pane *pane, const struct place *place, struct error *err)
{
    pane->report.diff = NULL;
    pane->options.symbol = place->symbol;
    pane->options.assembly = place->assembly;
    pane->options.top = place->symbol ? 0 : FUNCTIONS_WITHOUT_A_NAME;
    if (!pane_tabulate(pane, err))
        return false;
    list_set(&pane->list, &pane->table, NULL, pane->options.terminal);
    list_go_to_row(&pane->list, hottest_row(&pane->table, place->line));
    return true;
}

static bool follow_jump(struct pane *pane, size_t from)
{
    const struct table *table = &pane->table;
    struct cell target = table_cell(table, from, "target");
    const char *symbol = table_cell(table, from, "symbol").text;

    for (size_t row = 0; target.set && row < table->rows.count; row++)
        if (table_cell(table, row, "address").number == target.number &&
            table_cell(table, row, "symbol").text == symbol)
            list_go_to_row(&pane->list, row);
    return target.set;
}

static bool press(struct pane *pane, int key)
{
    size_t row = list_row(&pane->list), next;

    if (row == SIZE_MAX)
        return false;
    switch (key) {
    case PRESSED_ENTER:
    case PRESSED_RIGHT:
        return follow_jump(pane, row);
    case '\t':
    case PRESSED_BACK_TAB:
        next = next_in_heat(&pane->table, row, key == '\t' ? 1 : -1);
        list_go_to_row(&pane->list, next == row ? hottest_row(&pane->table, 0) : next);
        return true;
    case 'H':
        list_go_to_row(&pane->list, hottest_row(&pane->table, 0));
        return true;
    default:
        return false;
    }
}

const struct pane_type source_pane = {fill, .press = press,
                                      .hints = "Tab next hottest  s instructions  Esc back"};
