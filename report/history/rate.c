#include "report/history/rate.h"

#include "format/support/units.h"

double rate_of(const struct selection *selection, double weight, double recorded_ns)
{
    return recorded_ns > 0
               ? weight / recorded_ns * (selection->event->counts_time ? 1 : (double)NS_PER_S)
               : 0;
}

const char *rate_name(const struct selection *selection)
{
    if (selection->event->off_cpu)
        return "threads";
    return selection->event->counts_time ? "cores" : "per_second";
}

void rate_add_columns(struct table *table, const char *key, const char *heading)
{
    array_push(
        &table->columns,
        (struct column){NULL, heading ? table_printf(table, "%8s", heading) : NULL, CELL_WORD});
    array_push(&table->columns, (struct column){key, NULL, CELL_PERCENT});
}

struct cell *rate_fill(struct table *table, struct cell *cells, double rate)
{
    cells[0] = text_cell(table_printf(table, "%8.*f", rate < 1000 ? 3 : 0, rate));
    cells[1] = real_cell(rate);
    return cells + 2;
}
