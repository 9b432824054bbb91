#include "report/view/figures.h"

enum figure {
    OWN_SAMPLES,
    OWN_PERCENT,
    OWN_WEIGHT,
    TOTAL_SAMPLES,
    TOTAL_PERCENT,
    TOTAL_WEIGHT,
    ACCUMULATED_SAMPLES,
    ACCUMULATED_PERCENT,
    /* These are of the measure that has the emphasis. */
    RUNNING_TIME,
    BLOCKED_TIME,
    PREEMPTED_TIME,
    UNKNOWN_TIME,
    BASE_SAMPLES,
    BASE_PERCENT,
    BASE_WEIGHT,
    GROWTH,
    SHIFT,
    BEYOND_NOISE,
    VERDICT,
    FIGURE_END,
};

static const struct {
    const char *key;
    enum cell_type type;
} figure_traits[FIGURE_END] = {
    [OWN_SAMPLES] = {"samples", CELL_NUMBER},
    [OWN_PERCENT] = {"percent", CELL_PERCENT},
    [OWN_WEIGHT] = {"weight", CELL_DURATION},
    [TOTAL_SAMPLES] = {"total_samples", CELL_NUMBER},
    [TOTAL_PERCENT] = {"total_percent", CELL_PERCENT},
    [TOTAL_WEIGHT] = {"total_weight", CELL_DURATION},
    [ACCUMULATED_SAMPLES] = {"accumulated_samples", CELL_NUMBER},
    [ACCUMULATED_PERCENT] = {"accumulated_percent", CELL_PERCENT},
    [RUNNING_TIME] = {"running_ns", CELL_DURATION},
    [BLOCKED_TIME] = {"blocked_ns", CELL_DURATION},
    [PREEMPTED_TIME] = {"preempted_ns", CELL_DURATION},
    [UNKNOWN_TIME] = {"unknown_ns", CELL_DURATION},
    [BASE_SAMPLES] = {"base_samples", CELL_NUMBER},
    [BASE_PERCENT] = {"base_percent", CELL_PERCENT},
    [BASE_WEIGHT] = {"base_weight", CELL_DURATION},
    [GROWTH] = {"growth_percent", CELL_GROWTH},
    [SHIFT] = {"shift_points", CELL_POINTS},
    [BEYOND_NOISE] = {"beyond_noise", CELL_FLAG},
    [VERDICT] = {"verdict", CELL_WORD},
};

/* A NULL `heading` keeps it out of text. */
static void add(struct layout *layout, enum figure figure, const char *heading)
{
    struct column column = {figure_traits[figure].key, heading, figure_traits[figure].type};

    array_each (chosen, &layout->figures)
        if (*chosen == figure)
            return;
    if (column.type == CELL_DURATION && !layout->report->selection->event->counts_time)
        column.type = CELL_NUMBER;
    array_push(&layout->figures, figure);
    array_push(&layout->table->columns, column);
}

static void choose_for_diff(struct layout *layout)
{
    bool own = layout->emphasis == OWN_ONLY;

    add(layout, BASE_WEIGHT, "before");
    add(layout, own ? OWN_WEIGHT : TOTAL_WEIGHT, "after");
    add(layout, GROWTH, "change");
    add(layout, own ? OWN_PERCENT : TOTAL_PERCENT, "share");
    add(layout, SHIFT, "shift");
    add(layout, VERDICT, "verdict");
    add(layout, BASE_SAMPLES, NULL);
    add(layout, BASE_PERCENT, NULL);
    add(layout, BEYOND_NOISE, NULL);
}

static void choose_for_counts(struct layout *layout)
{
    const struct selection *selection = layout->report->selection;
    /* The number of these samples says little. */
    bool by_weight = selection->event->off_cpu || *selection->weight_field;

    if (layout->emphasis <= OWN_THEN_TOTAL) {
        add(layout, OWN_SAMPLES, "samples");
        add(layout, OWN_PERCENT, "percent");
    }
    if (layout->emphasis != OWN_ONLY) {
        add(layout, by_weight ? TOTAL_WEIGHT : TOTAL_SAMPLES, "total");
        add(layout, TOTAL_PERCENT, "total%");
    } else if (by_weight) {
        add(layout, OWN_WEIGHT, *selection->weight_field ? "weight" : "time");
    }
    if (layout->emphasis == TOTAL_THEN_OWN && !by_weight)
        add(layout, OWN_PERCENT, "self%");
    if (layout->emphasis <= OWN_THEN_TOTAL && layout->report->options->accumulated) {
        add(layout, ACCUMULATED_SAMPLES, "sum");
        add(layout, ACCUMULATED_PERCENT, "sum%");
    }
}

static bool has_unknown_waits(const struct selection *selection)
{
    array_each (bucket, &selection->buckets)
        if (bucket->state == STATE_UNKNOWN)
            return true;
    return false;
}

void figures_choose(struct layout *layout)
{
    const struct selection *selection = layout->report->selection;
    bool is_diff = layout->report->diff;

    if (is_diff)
        choose_for_diff(layout);
    else
        choose_for_counts(layout);
    for (enum figure figure = OWN_SAMPLES; figure <= TOTAL_WEIGHT; figure++)
        if (figure <= OWN_WEIGHT || layout->emphasis != OWN_ONLY)
            add(layout, figure, NULL);
    if (selection->event->is_wall)
        add(layout, RUNNING_TIME, is_diff ? NULL : "running");
    if (selection->event->off_cpu) {
        add(layout, BLOCKED_TIME, is_diff ? NULL : "blocked");
        add(layout, PREEMPTED_TIME, is_diff ? NULL : "preempted");
        add(layout, UNKNOWN_TIME, !is_diff && has_unknown_waits(selection) ? "unknown" : NULL);
    }
}

/* Samples, percent and weight. */
static void fill_amount(struct cell *cells, const struct selection *selection, struct amount amount)
{
    cells[0] = number_cell(amount.samples);
    cells[1] = real_cell(selection_percent(selection, amount));
    cells[2] = number_cell(amount.weight);
}

static void fill_change(struct cell *all, const struct diff *diff, const struct change *change)
{
    fill_amount(&all[BASE_SAMPLES], diff->before, change->before);
    all[GROWTH] = real_cell(change->growth_percent);
    all[SHIFT] = real_cell(change->share_points);
    all[BEYOND_NOISE] = number_cell(change->beyond_noise);
    all[VERDICT] = text_cell(change_verdict(change));
}

void figures_fill(struct layout *layout, const struct entry *entry, struct cell *cells)
{
    const struct selection *selection = layout->report->selection;
    const struct measure *emphasised = layout_emphasised(layout, entry);
    struct cell all[FIGURE_END] = {0};

    if (entry->own) {
        fill_amount(&all[OWN_SAMPLES], selection, entry->own->amount);
        amount_add(&layout->accumulated, entry->own->amount);
    }
    if (entry->total)
        fill_amount(&all[TOTAL_SAMPLES], selection, entry->total->amount);
    all[ACCUMULATED_SAMPLES] = number_cell(layout->accumulated.samples);
    all[ACCUMULATED_PERCENT] = real_cell(selection_percent(selection, layout->accumulated));
    all[RUNNING_TIME] = number_cell(emphasised->state_ns[STATE_RUNNING]);
    all[BLOCKED_TIME] = number_cell(emphasised->state_ns[STATE_BLOCKED]);
    all[PREEMPTED_TIME] = number_cell(emphasised->state_ns[STATE_PREEMPTED]);
    all[UNKNOWN_TIME] = number_cell(emphasised->state_ns[STATE_UNKNOWN]);
    if (layout->report->diff)
        fill_change(all, &layout->diff, &entry->change);
    for (size_t i = 0; i < layout->figures.count; i++)
        cells[i] = all[layout->figures.items[i]];
}
