/* The view over time: how busy each minute was, and with what. */
#include <math.h>

#include "format/support/sort.h"
#include "report/history/coverage.h"
#include "report/history/rate.h"
#include "report/history/time_window.h"
#include "report/history/views.h"
#include "report/source/lookup.h"

#define MINUTE_NS (60 * NS_PER_S)
enum { TOP_FUNCTIONS = 3, BAR_WIDTH = 10, TERMINAL_ROWS = 200, MAX_STEPS = 500000 };

struct function_weight {
    uint64_t step;
    uint64_t weight;
    uint32_t function;
};

/* One row. Steps that were not recorded at all are one row together. */
struct period {
    uint64_t from_ns, to_ns;
    struct covered covered;
    uint64_t samples, weight;
    double rate, peak_rate;
    struct function_weight top[TOP_FUNCTIONS];
};

struct timeline {
    const struct report *report;
    struct coverage coverage;
    /* Steps begin at round local times. A long step also tells of its busiest tick. */
    uint64_t step_ns, tick_ns, shift_ns;
    struct id_map tick_numbers, function_numbers;
    amount_array ticks;
    ARRAY(struct function_weight) functions;
    ARRAY(struct period) periods;
    uint64_t busiest_ns;
    double busiest_rate;
};

static bool choose_step(struct timeline *timeline, struct error *err)
{
    static const unsigned longer_minutes[] = {2, 5, 10, 15, 30, 60, 180, 360, 1440};
    const struct view_options *options = timeline->report->options;
    const struct selection *selection = timeline->report->selection;
    uint64_t recorded_ns = coverage_in_all(&timeline->coverage).any_ns, step_ns = MINUTE_NS;

    if (timeline->coverage.to_ns - timeline->coverage.from_ns < 3 * MINUTE_NS &&
        !selection->sources->tick_ns)
        step_ns = NS_PER_S;
    for (size_t i = 0; i < COUNT_OF(longer_minutes) && options->terminal.height && !options->top &&
                       recorded_ns / step_ns > TERMINAL_ROWS;
         i++)
        step_ns = longer_minutes[i] * MINUTE_NS;
    timeline->step_ns = options->step_ns ?: step_ns;
    timeline->tick_ns = timeline->step_ns % MINUTE_NS ? timeline->step_ns : MINUTE_NS;
    if (selection->profile.realtime_ns)
        timeline->shift_ns = (uint64_t)local_offset_s(timeline->coverage.from_ns) * NS_PER_S;
    return (selection->end_ns - selection->start_ns) / timeline->tick_ns <= MAX_STEPS ||
           (recorded_ns / timeline->tick_ns <= MAX_STEPS && !selection->event->off_cpu) ||
           fail(err, "%s has over %s steps of %s", format_duration(recorded_ns).text,
                format_count(MAX_STEPS).text, format_duration(timeline->tick_ns).text) ||
           fail_advice(err, "give a longer --step, or a shorter --time.");
}

static void add_at(struct timeline *timeline, uint64_t time_ns, uint32_t function,
                   struct amount amount)
{
    uint64_t tick = (time_ns + timeline->shift_ns) / timeline->tick_ns;
    uint64_t step = (time_ns + timeline->shift_ns) / timeline->step_ns;
    uint32_t number = id_map_get(&timeline->tick_numbers, tick, 0);

    if (!number) {
        (void)array_add(&timeline->ticks);
        number = (uint32_t)timeline->ticks.count;
        id_map_set(&timeline->tick_numbers, tick, 0, number);
    }
    amount_add(&timeline->ticks.items[number - 1], amount);
    number = id_map_get(&timeline->function_numbers, step, function);
    if (!number) {
        array_push(&timeline->functions, (struct function_weight){step, 0, function});
        number = (uint32_t)timeline->functions.count;
        id_map_set(&timeline->function_numbers, step, function, number);
    }
    timeline->functions.items[number - 1].weight += amount.weight;
}

static uint64_t next_boundary(const struct timeline *timeline, uint64_t time_ns, uint64_t length_ns)
{
    return time_ns + length_ns - (time_ns + timeline->shift_ns) % length_ns;
}

static void add_sample(void *context, const struct sample *sample)
{
    struct timeline *timeline = context;
    const struct selection *selection = timeline->report->selection;
    const struct profile *profile = &selection->profile;
    uint32_t frame = profile->stacks.items[sample->stack].frame;
    uint64_t end_ns = timeline->coverage.to_ns;
    uint64_t time_ns =
        MAX(MIN(profile->realtime_ns + sample->time_ns, end_ns - 1), timeline->coverage.from_ns);
    struct amount rest = sample->amount;

    if (!timeline->report->options->inlines)
        frame = frame_holder(profile, frame);

    uint32_t function = selection->symbols.items[profile->frames.items[frame].function];

    /* A single wait is spread over its time. A store has done that. */
    while (sample->state != STATE_RUNNING && sample->weight && !sample->wait.sampled) {
        uint64_t next_ns = next_boundary(timeline, time_ns, timeline->tick_ns);

        if (rest.weight <= next_ns - time_ns || next_ns >= end_ns)
            break;
        add_at(timeline, time_ns, function, (struct amount){rest.samples, next_ns - time_ns});
        rest = (struct amount){0, rest.weight - (next_ns - time_ns)};
        time_ns = next_ns;
    }
    add_at(timeline, time_ns, function, rest);
}

static void add_up_ticks(struct timeline *timeline, struct period *period)
{
    const struct selection *selection = timeline->report->selection;
    uint64_t usual_ns = MIN(timeline->tick_ns, coverage_in_all(&timeline->coverage).any_ns);

    for (uint64_t at_ns = period->from_ns, end_ns; at_ns < period->to_ns; at_ns = end_ns) {
        end_ns = MIN(next_boundary(timeline, at_ns, timeline->tick_ns), period->to_ns);

        uint32_t number = id_map_get(&timeline->tick_numbers,
                                     (at_ns + timeline->shift_ns) / timeline->tick_ns, 0);
        struct amount amount = number ? timeline->ticks.items[number - 1] : (struct amount){0};
        uint64_t recorded_ns = coverage_within(&timeline->coverage, at_ns, end_ns).any_ns;
        /* A few samples in a sliver of time are no peak. */
        double rate =
            rate_of(selection, (double)amount.weight, (double)MAX(recorded_ns, usual_ns / 4));

        period->samples += amount.samples;
        period->weight += amount.weight;
        period->peak_rate = fmax(period->peak_rate, rate);
        if (rate > timeline->busiest_rate) {
            timeline->busiest_rate = rate;
            timeline->busiest_ns = at_ns;
        }
    }
    period->rate = rate_of(selection, (double)period->weight, (double)period->covered.any_ns);
}

static bool outranks(const struct profile *profile, struct function_weight a,
                     struct function_weight b)
{
    return a.weight != b.weight ? a.weight > b.weight
                                : strcmp(profile->functions.items[a.function].name,
                                         profile->functions.items[b.function].name) < 0;
}

static void find_top_functions(const struct timeline *timeline, struct period *period)
{
    const struct function_weight *all = timeline->functions.items;
    uint64_t step = (period->from_ns + timeline->shift_ns) / timeline->step_ns;

    for (size_t at = first_index_where(i, timeline->functions.count, all[i].step >= step);
         at < timeline->functions.count && all[at].step == step; at++) {
        struct function_weight next = all[at];

        for (struct function_weight *place = period->top; place < period->top + TOP_FUNCTIONS;
             place++) {
            if (outranks(&timeline->report->selection->profile, next, *place)) {
                struct function_weight displaced = *place;

                *place = next;
                next = displaced;
            }
        }
    }
}

/* A moment without samples at the edge of a gap is part of that gap, and no idle step. */
static void widen_gap(struct timeline *timeline)
{
    struct period *last = array_last(&timeline->periods);

    if (!last->samples && !last->weight &&
        last->covered.any_ns < (last->to_ns - last->from_ns) / 100)
        last->covered = (struct covered){0};
    if (timeline->periods.count > 1 && !last->covered.any_ns && !last[-1].covered.any_ns) {
        last[-1].to_ns = last->to_ns;
        timeline->periods.count--;
    }
}

static void find_periods(struct timeline *timeline)
{
    const struct coverage *coverage = &timeline->coverage;

    if (timeline->functions.count)
        array_sort_by(&timeline->functions, step);
    for (uint64_t at_ns = coverage->from_ns; at_ns < coverage->to_ns;) {
        struct period *period = array_add(&timeline->periods);
        uint64_t recorded_from_ns = coverage_next(coverage, at_ns);

        period->from_ns = at_ns;
        period->to_ns = MIN(next_boundary(timeline, at_ns, timeline->step_ns), coverage->to_ns);
        period->covered = coverage_within(coverage, at_ns, period->to_ns);
        if (period->covered.any_ns) {
            add_up_ticks(timeline, period);
            find_top_functions(timeline, period);
        } else if (recorded_from_ns < coverage->to_ns) {
            period->to_ns =
                next_boundary(timeline, recorded_from_ns, timeline->step_ns) - timeline->step_ns;
        } else {
            period->to_ns = coverage->to_ns;
        }
        at_ns = period->to_ns;
        widen_gap(timeline);
    }
}

static void add_columns(const struct timeline *timeline, struct table *table)
{
    const char *rate = rate_name(timeline->report->selection);
    bool is_fleet = timeline->coverage.hosts.entries.count > 1;

    array_push(&table->columns, (struct column){NULL, "time", CELL_WORD});
    array_push(&table->columns, (struct column){"from", NULL, CELL_WORD});
    array_push(&table->columns, (struct column){"to", NULL, CELL_WORD});
    array_push(&table->columns, (struct column){"recorded_percent", NULL, CELL_PERCENT});
    array_push(&table->columns, (struct column){NULL, "recorded", CELL_WORD});
    array_push(&table->columns, (struct column){"hosts", is_fleet ? "hosts" : NULL, CELL_NUMBER});
    array_push(&table->columns, (struct column){"samples", NULL, CELL_NUMBER});
    array_push(&table->columns, (struct column){"weight", NULL, CELL_NUMBER});
    rate_add_columns(table, rate, rate);
    rate_add_columns(table, table_printf(table, "peak_%s", rate),
                     timeline->step_ns > timeline->tick_ns ? "peak" : NULL);
    array_push(&table->columns, (struct column){NULL, "", CELL_WORD});
    for (int rank = 1; rank <= TOP_FUNCTIONS; rank++) {
        array_push(&table->columns,
                   (struct column){table_printf(table, "symbol_%d", rank), NULL, CELL_SYMBOL});
        array_push(&table->columns,
                   (struct column){table_printf(table, "percent_%d", rank), NULL, CELL_PERCENT});
    }
    array_push(&table->columns, (struct column){NULL, "top functions", CELL_LINE});
}

/* `exactly` is for programs, and as --time takes it. */
static const char *time_text(const struct timeline *timeline, struct table *table, uint64_t time_ns,
                             bool exactly)
{
    const struct selection *selection = timeline->report->selection;
    struct local_time local = format_local(time_ns);
    const char *fraction =
        timeline->step_ns % NS_PER_S
            ? table_printf(table, ".%03u", (unsigned)(time_ns % NS_PER_S / NS_PER_MS))
            : "";

    if (!selection->profile.realtime_ns)
        return table_printf(table, "%.3fs", (double)(time_ns - selection->first_ns) / 1e9);
    if (exactly)
        return table_printf(table, "%sT%s%s%s", local.day, local.clock, fraction, local.offset);
    if (timeline->step_ns % MINUTE_NS)
        return table_printf(table, "%s %s%s", local.day, local.clock, fraction);
    return table_printf(table, "%s %.5s", local.day, local.clock);
}

static void fill_functions(const struct timeline *timeline, const struct period *period,
                           struct table *table, struct cell *cells)
{
    const struct profile *profile = &timeline->report->selection->profile;
    struct buffer list = {0};

    for (const struct function_weight *top = period->top; top < period->top + TOP_FUNCTIONS;
         top++, cells += 2) {
        const char *name = profile->functions.items[top->function].name;

        if (!top->weight)
            continue;
        cells[0] = text_cell(name);
        cells[1] = real_cell(percent_of(top->weight, period->weight));
        if (!list.size || cells[1].real >= 1)
            buffer_printf(&list, "%s%.0f%% %s", list.size ? ", " : "", cells[1].real, name);
    }
    if (!period->covered.any_ns)
        buffer_printf(&list, "(no recording for %s)",
                      format_duration(period->to_ns - period->from_ns).text);
    *cells = text_cell(table_printf(table, "%s", buffer_string(&list)));
    buffer_free(&list);
}

static void add_row(const struct timeline *timeline, const struct period *period,
                    struct table *table)
{
    struct covered covered = period->covered;
    double recorded_percent = percent_of(covered.any_ns, period->to_ns - period->from_ns);
    int bar = (int)ceil(BAR_WIDTH * period->peak_rate / fmax(timeline->busiest_rate, 1e-30) - 0.5);
    struct cell *cells =
        table_add_row(table, (struct row){.tone = covered.any_ns ? TONE_PLAIN : TONE_FAINT});

    cells[0] = text_cell(time_text(timeline, table, period->from_ns, false));
    cells[1] = text_cell(time_text(timeline, table, period->from_ns, true));
    cells[2] = text_cell(time_text(timeline, table, period->to_ns, true));
    cells[3] = real_cell(recorded_percent);
    cells[4] =
        text_cell(table_printf(table, "%7.0f%%", covered.any_ns ? fmax(recorded_percent, 1) : 0));
    cells[5] = number_cell(
        covered.any_ns ? (uint64_t)round(covered.hosts_ns / (double)covered.any_ns) : 0);
    if (covered.any_ns) {
        cells[6] = number_cell(period->samples);
        cells[7] = number_cell(period->weight);
        rate_fill(table, rate_fill(table, cells + 8, period->rate),
                  fmax(period->rate, period->peak_rate));
    } else {
        cells[8] = cells[10] = text_cell("       -");
    }
    cells[12] = text_cell(table_printf(table, "%-*.*s", BAR_WIDTH, bar, "##########"));
    fill_functions(timeline, period, table, cells + 13);
}

static int busiest_first(const void *left, const void *right)
{
    const struct period *a = left, *b = right;

    return COMPARE(b->peak_rate, a->peak_rate) ?: COMPARE(a->from_ns, b->from_ns);
}

static void add_rows(struct timeline *timeline, struct table *table)
{
    const struct view_options *options = timeline->report->options;
    uint64_t busiest_ns = timeline->busiest_ns;

    if (options->top && options->top != UINT64_MAX) {
        array_sort(&timeline->periods, busiest_first);
        timeline->periods.count = MIN(timeline->periods.count, options->top);
    }
    array_each (period, &timeline->periods)
        add_row(timeline, period, table);
    if (timeline->busiest_rate > 0 && timeline->periods.count > 1 && !options->no_header)
        table->footer = string_printf(
            "The busiest time is --time %s,%s", time_text(timeline, table, busiest_ns, true),
            time_text(timeline, table, next_boundary(timeline, busiest_ns, timeline->tick_ns),
                      true));
}

static bool tabulate(const struct report *report, struct table *table, struct error *err)
{
    struct timeline timeline = {report};

    coverage_find(report->selection, &timeline.coverage);

    bool ok = choose_step(&timeline, err) &&
              selection_visit(report->selection, add_sample, &timeline, err);

    if (ok) {
        find_periods(&timeline);
        add_columns(&timeline, table);
        add_rows(&timeline, table);
    }
    coverage_free(&timeline.coverage);
    id_map_free(&timeline.tick_numbers);
    id_map_free(&timeline.function_numbers);
    array_free(&timeline.ticks);
    array_free(&timeline.functions);
    array_free(&timeline.periods);
    return ok;
}

const struct view timeline_view = {"timeline", BY_FRAME, .tabulate = tabulate};
