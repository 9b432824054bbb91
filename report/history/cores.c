/* What each function costs in cores, on all hosts together and on one. */
#include "format/support/units.h"
#include "report/aggregate/call_tree.h"
#include "report/history/coverage.h"
#include "report/history/rate.h"
#include "report/history/views.h"
#include "report/view/layout.h"

static void add_columns(const struct layout *layout, bool is_fleet)
{
    const char *rate = rate_name(layout->report->selection);
    struct table *table = layout->table;

    rate_add_columns(table, rate, rate);
    rate_add_columns(table, table_printf(table, "total_%s", rate), "total");
    rate_add_columns(table, table_printf(table, "%s_per_host", rate), is_fleet ? "a host" : NULL);
    array_push(&table->columns, (struct column){"samples", NULL, CELL_NUMBER});
    array_push(&table->columns, (struct column){"percent", "percent", CELL_PERCENT});
    array_each (field, &layout->groups.fields) {
        struct column column = field_traits[*field].column;

        column.heading = layout->groups.hidden_fields & 1U << *field ? NULL : column.heading;
        array_push(&table->columns, column);
    }
}

static void add_row(const struct layout *layout, const struct entry *entry, struct covered covered)
{
    const struct selection *selection = layout->report->selection;
    struct table *table = layout->table;
    struct cell *cells = table_add_row(table, (struct row){0});
    double own = (double)entry->own->amount.weight, any_ns = (double)covered.any_ns;

    cells = rate_fill(table, cells, rate_of(selection, own, any_ns));
    cells =
        rate_fill(table, cells, rate_of(selection, (double)entry->total->amount.weight, any_ns));
    cells = rate_fill(table, cells, rate_of(selection, own, covered.hosts_ns));
    *cells++ = number_cell(entry->own->amount.samples);
    *cells++ = real_cell(selection_percent(selection, entry->own->amount));
    memcpy(cells, groups_labels(&layout->groups, entry->group),
           layout->groups.fields.count * sizeof *cells);
}

static bool tabulate(const struct report *report, struct table *table, struct error *err UNUSED)
{
    const struct selection *selection = report->selection;
    struct layout layout;
    struct coverage coverage;
    entry_array entries = {0};

    coverage_find(selection, &coverage);
    layout_init(&layout, report, table, report->options->inclusive ? OWN_THEN_TOTAL : OWN_ONLY);
    layout_add_function_fields(&layout);
    groups_add_up(&layout.groups);

    struct call_tree *tree = call_tree_new(&layout.groups);
    struct measure *totals = call_tree_totals(tree);
    struct covered covered = coverage_in_all(&coverage);
    size_t hosts = coverage.hosts.entries.count;

    for (uint32_t group = 1; group < groups_end(&layout.groups); group++)
        array_push(&entries,
                   (struct entry){group, &layout.groups.own.items[group], &totals[group]});
    add_columns(&layout, hosts > 1);
    layout_sort(&layout, &entries);
    entries.count = layout_row_limit(&layout, entries.count);
    layout_reorder(&layout, &entries);
    array_each (entry, &entries)
        add_row(&layout, entry, covered);
    if (!report->options->no_header)
        table->footer = string_printf(
            "In all: %.3f %s on %s host%s, on average over %s.",
            rate_of(selection, (double)selection->total.weight, (double)covered.any_ns),
            selection->event->counts_time ? rate_name(selection) : "a second",
            format_count(hosts).text, plural(hosts), format_duration(covered.any_ns).text);
    array_free(&entries);
    free(totals);
    call_tree_free(tree);
    layout_free(&layout);
    coverage_free(&coverage);
    return true;
}

const struct view cores_view = {"cores", BY_STACK, .shows_callers = true, .tabulate = tabulate};
