#include "report/view/layout.h"

#include "format/support/units.h"
#include "report/view/figures.h"

enum { MIN_TERMINAL_ROWS = 15, LINES_BESIDE_ROWS = 7, LINES_FOR_A_WARNING = 3 };
#define TERMINAL_THRESHOLD_PERCENT 1.0

void layout_init(struct layout *layout, const struct report *report, struct table *table,
                 enum emphasis emphasis)
{
    const struct view_options *options = report->options;
    struct grouping grouping = {{report->selection},
                                .inlines = options->inlines,
                                .long_names = options->long_names,
                                .demangling = options->demangling};

    if (report->diff) {
        grouping.sides[SIDE_BASE] = report->diff->before;
        grouping.names = report->diff->names;
    }
    *layout = (struct layout){.report = report,
                              .table = table,
                              .groups = {grouping, &table->strings},
                              .emphasis = emphasis,
                              .threshold_percent = options->threshold_percent};
    if (report->diff)
        layout->diff = *report->diff;
}

void layout_free(struct layout *layout)
{
    groups_free(&layout->groups);
    array_free(&layout->figures);
}

static bool sorts_by(const struct view_options *options, enum sort_key wanted)
{
    array_each (key, &options->sort_keys)
        if (*key == wanted)
            return true;
    return false;
}

void layout_add_function_fields(struct layout *layout)
{
    const struct view_options *options = layout->report->options;
    struct groups *groups = &layout->groups;

    if (!groups->by_frame && (options->show_address || sorts_by(options, SORT_ADDRESS)))
        groups_add_field(groups, FIELD_SYMBOL_ADDRESS, options->show_address);
    if (!groups->by_frame && (options->show_source || sorts_by(options, SORT_SOURCE))) {
        groups_add_field(groups, FIELD_SYMBOL_SOURCE, options->show_source);
        groups_add_field(groups, FIELD_SYMBOL_FILE, false);
        groups_add_field(groups, FIELD_SYMBOL_LINE, false);
    }
    groups_add_field(groups, FIELD_IMAGE, true);
    groups_add_field(groups, FIELD_SYMBOL, true);
}

void layout_add_columns(struct layout *layout, size_t row_count)
{
    figures_choose(layout);
    array_each (field, &layout->groups.fields) {
        struct column column = field_traits[*field].column;

        if (layout->groups.hidden_fields & 1U << *field)
            column.heading = NULL;
        array_push(&layout->table->columns, column);
    }
    layout->diff.critical_score = MAX(layout->diff.critical_score, diff_critical_score(row_count));
}

const struct measure *layout_emphasised(const struct layout *layout, const struct entry *entry)
{
    return layout->emphasis == OWN_ONLY ? entry->own : entry->total;
}

static int compare_amounts(struct amount a, struct amount b)
{
    return a.weight != b.weight ? COMPARE(b.weight, a.weight) : COMPARE(b.samples, a.samples);
}

static int compare_figures(const struct layout *layout, const struct entry *a,
                           const struct entry *b)
{
    int order = layout->report->diff ? change_compare(&layout->diff, &a->change, &b->change) : 0;

    if (!order && layout->own_first && a->own && b->own)
        order = compare_amounts(a->own->amount, b->own->amount);
    if (!order)
        order = compare_amounts(layout_emphasised(layout, a)->amount,
                                layout_emphasised(layout, b)->amount);
    if (!order && a->own && b->own)
        order = compare_amounts(a->own->amount, b->own->amount);
    return order;
}

static int compare_heaviest_first(const void *first, const void *second, void *context)
{
    const struct layout *layout = context;
    const struct entry *a = first, *b = second;
    int order = compare_figures(layout, a, b);

    return order ? order : groups_compare(&layout->groups, a->group, b->group);
}

static bool reaches_threshold(const struct layout *layout, const struct measure *measure)
{
    const struct report *report = layout->report;

    return selection_percent(report->selection, measure->amount) >= layout->threshold_percent ||
           (report->diff &&
            selection_percent(report->diff->before, measure->base) >= layout->threshold_percent);
}

void layout_sort(const struct layout *layout, entry_array *entries)
{
    size_t kept = 0;

    array_each (entry, entries) {
        const struct measure *measure = layout_emphasised(layout, entry);

        if (measure_is_empty(measure) || !reaches_threshold(layout, measure))
            continue;
        if (layout->report->diff)
            entry->change = diff_change(&layout->diff, measure->base, measure->amount);
        entries->items[kept++] = *entry;
    }
    entries->count = kept;
    if (kept > 1)
        qsort_r(entries->items, kept, sizeof *entries->items, compare_heaviest_first,
                (void *)layout);
}

static int compare_as_asked(const void *first, const void *second, void *context)
{
    /* The groups have one or the other. */
    static const enum field fields[][2] = {
        [SORT_SYMBOL] = {FIELD_SYMBOL, FIELD_END},
        [SORT_IMAGE] = {FIELD_IMAGE, FIELD_END},
        [SORT_SOURCE] = {FIELD_SOURCE, FIELD_SYMBOL_SOURCE},
        [SORT_ADDRESS] = {FIELD_ADDRESS, FIELD_SYMBOL_ADDRESS},
    };
    const struct layout *layout = context;
    const struct view_options *options = layout->report->options;
    const struct entry *a = options->reverse ? second : first;
    const struct entry *b = options->reverse ? first : second;
    int order = 0;

    array_each (key, &options->sort_keys)
        for (size_t i = 0; i < 2 && !order; i++)
            order = *key == SORT_SAMPLES ? compare_figures(layout, a, b)
                                         : groups_compare_field(&layout->groups, fields[*key][i],
                                                                a->group, b->group);
    return order ? order : compare_heaviest_first(a, b, context);
}

void layout_reorder(const struct layout *layout, entry_array *entries)
{
    const struct view_options *options = layout->report->options;

    if (entries->count > 1 && (options->sort_keys.count || options->reverse))
        qsort_r(entries->items, entries->count, sizeof *entries->items, compare_as_asked,
                (void *)layout);
}

struct cell *layout_add_row(struct layout *layout, const struct entry *entry, struct row row)
{
    const struct change *change = &entry->change;

    if (layout->report->diff && !change->beyond_noise)
        row.tone = TONE_FAINT;
    else if (layout->report->diff)
        row.tone = change_is_growth(change) ? TONE_BAD : TONE_GOOD;

    struct cell *cells = table_add_row(layout->table, row);

    figures_fill(layout, entry, cells);
    cells += layout->figures.count;
    for (size_t i = 0; i < layout->groups.fields.count; i++)
        *cells++ = groups_labels(&layout->groups, entry->group)[i];
    return cells;
}

size_t layout_row_limit(const struct layout *layout, size_t count)
{
    const struct view_options *options = layout->report->options;
    size_t other_lines = LINES_BESIDE_ROWS;

    if (options->top)
        return MIN(count, options->top);
    if (!options->terminal.height || options->terminal.paged || options->has_threshold)
        return count;
    array_each (warning, &layout->report->health->warnings)
        if (!warning->minor && !warning->about_callers)
            other_lines += LINES_FOR_A_WARNING;
    return MIN(count, MAX(options->terminal.height, other_lines + MIN_TERMINAL_ROWS) - other_lines);
}

void layout_cut_rows(struct layout *layout, entry_array *entries)
{
    size_t shown = layout_row_limit(layout, entries->count), count = entries->count - shown;
    struct amount rest = {0};

    for (size_t i = shown; i < entries->count; i++)
        amount_add(&rest, entries->items[i].own->amount);
    entries->count = shown;
    if (count && !layout->report->options->top)
        layout->table->footer = string_printf(
            "%s more row%s with %.2f%%; --top all or a pipe shows all.", format_count(count).text,
            plural(count), selection_percent(layout->report->selection, rest));
}

void layout_prune_for_terminal(struct layout *layout)
{
    const struct view_options *options = layout->report->options;

    if (!options->terminal.height || options->has_threshold || options->top == UINT64_MAX)
        return;
    layout->threshold_percent = TERMINAL_THRESHOLD_PERCENT;
    layout->table->footer = string_printf(
        "Rows under %g%% are left out; -t 0 or a pipe shows them.", TERMINAL_THRESHOLD_PERCENT);
}

entry_array layout_neighbours(const struct calls *calls, uint32_t group, enum call_end end)
{
    entry_array entries = {0};

    for (uint32_t number = calls->first[end].items[group]; number;
         number = calls->list.items[number].next[end]) {
        const struct call *call = &calls->list.items[number];

        if (call->groups[end])
            array_push(&entries, (struct entry){call->groups[end], .total = &call->total});
    }
    return entries;
}
