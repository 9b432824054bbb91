/*
 * Which hosts differ from the rest, and in which functions. Each host's share of a function is set
 * against the median of all hosts, which a few odd ones cannot move. A difference counts if neither
 * the luck of sampling nor the usual spread between hosts explains it.
 */
#include <math.h>

#include "format/support/units.h"
#include "report/history/coverage.h"
#include "report/history/rate.h"
#include "report/history/views.h"
#include "report/source/lookup.h"
#include "report/view/layout.h"

enum { FEWEST_HOSTS = 3 };
/* Smaller differences are not worth a row, however sure they are. */
#define SMALLEST_POINTS 1.0
#define SMALLEST_RATIO 1.15
/* The standard deviation of a normal distribution, in medians of the distance from its middle. */
#define DEVIATIONS_PER_MEDIAN 1.4826

struct use {
    uint32_t group, host;
    struct amount amount;
};

/* Group 0 stands for all functions, and is judged by its rate, since its share is always whole. */
struct finding {
    uint32_t host, group;
    double percent, usual_percent, rate, usual_rate;
    double host_excess; /* the most that the host has of any function beyond the usual */
};

struct search {
    const struct selection *selection;
    struct layout layout;
    struct coverage coverage;
    amount_array totals; /* by host */
    u32_array hosts;     /* those that have samples */
    ARRAY(struct use) uses;
    double critical_score;
    ARRAY(struct finding) findings;
};

static int compare_uses(const void *left, const void *right)
{
    return COMPARE(((const struct use *)left)->group, ((const struct use *)right)->group);
}

static void add_up(struct search *search)
{
    const struct profile *profile = &search->selection->profile;

    array_extend(&search->totals, search->coverage.host_ns.count);
    array_each (bucket, &search->selection->buckets) {
        uint32_t recording = thread_process(profile, bucket->thread)->recording;
        struct use use = {groups_of_frame(&search->layout.groups, SIDE_CURRENT,
                                          profile->stacks.items[bucket->stack].frame),
                          search->coverage.host_of_recording.items[recording], bucket->amount};

        array_push(&search->uses, use);
        amount_add(&search->totals.items[use.host], use.amount);
    }
    array_sort(&search->uses, compare_uses);
    for (uint32_t host = 1; host < search->totals.count; host++)
        if (search->coverage.host_ns.items[host])
            array_push(&search->hosts, host);
}

static int compare_reals(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* Of the values, or with `middle` of their distances from that. What is not a number is left out.
 */
static double median(const double *values, size_t count, const double *middle)
{
    double *sorted = memory_zeroed(count, sizeof *sorted);
    size_t known = 0;

    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            sorted[known++] = middle ? fabs(values[i] - *middle) : values[i];
    qsort(sorted, known, sizeof *sorted, compare_reals);

    double result = known ? (sorted[(known - 1) / 2] + sorted[known / 2]) / 2 : 0;

    free(sorted);
    return result;
}

/* `unit` is what one of the host's samples adds to `value`. */
static bool stands_out(const struct search *search, double value, double usual, double spread,
                       double unit)
{
    /* The median is itself a measurement, and of few hosts hardly better than one host's. */
    double variance = fmax(value, usual) * unit * (1 + M_PI_2 / (double)search->hosts.count);

    return fmax(value, usual) >= fmin(value, usual) * SMALLEST_RATIO &&
           fabs(value - usual) > search->critical_score * sqrt(fmax(variance, spread * spread));
}

/* `amounts` are by host. */
static void judge(struct search *search, uint32_t group, const struct amount *amounts)
{
    size_t count = search->hosts.count;
    double *percents = memory_zeroed(2 * count, sizeof *percents), *rates = percents + count;
    const double *values = group ? percents : rates;
    double usual_unit = amount_typical_weight(search->selection->total);

    for (size_t i = 0; i < count; i++) {
        uint32_t host = search->hosts.items[i];
        uint64_t whole = search->totals.items[host].weight;

        percents[i] = whole ? percent_of(amounts[host].weight, whole) : NAN;
        rates[i] = rate_of(search->selection, (double)amounts[host].weight,
                           (double)search->coverage.host_ns.items[host]);
    }

    struct finding usual = {
        0, group, 0, median(percents, count, NULL), 0, median(rates, count, NULL)};
    double middle = group ? usual.usual_percent : usual.usual_rate;
    double spread = DEVIATIONS_PER_MEDIAN * median(values, count, &middle);

    for (size_t i = 0; i < count; i++) {
        uint32_t host = search->hosts.items[i];
        struct amount total = search->totals.items[host];
        double weight =
            fmax(amount_typical_weight(amounts[host]), amount_typical_weight(total)) ?: usual_unit;
        double unit = group ? 100 * weight / (double)MAX(total.weight, 1)
                            : rate_of(search->selection, weight,
                                      (double)search->coverage.host_ns.items[host]);

        /* A share also falls where another function grew, and then there is nothing to see here. */
        bool gave_way = values[i] < middle && rates[i] * SMALLEST_RATIO > usual.usual_rate;

        if (isnan(values[i]) || gave_way || (group && fabs(values[i] - middle) < SMALLEST_POINTS) ||
            !stands_out(search, values[i], middle, spread, unit))
            continue;
        usual.host = host;
        usual.percent = total.weight ? percents[i] : 0;
        usual.rate = rates[i];
        array_push(&search->findings, usual);
    }
    free(percents);
}

static void judge_all(struct search *search)
{
    struct amount *amounts = memory_zeroed(search->totals.count, sizeof *amounts);
    const struct use *uses = search->uses.items;

    /* A function under SMALLEST_POINTS is never judged, so a host has at most a hundred tests. */
    search->critical_score =
        diff_critical_score(search->hosts.count * MIN(groups_end(&search->layout.groups),
                                                      (size_t)(100 / SMALLEST_POINTS)));
    judge(search, 0, search->totals.items);
    for (size_t first = 0, end = 0; first < search->uses.count; first = end) {
        bool matters = false;

        for (; end < search->uses.count && uses[end].group == uses[first].group; end++) {
            amount_add(&amounts[uses[end].host], uses[end].amount);
            matters |= percent_of(amounts[uses[end].host].weight,
                                  search->totals.items[uses[end].host].weight) >= SMALLEST_POINTS;
        }
        if (matters)
            judge(search, uses[first].group, amounts);
        for (size_t i = first; i < end; i++)
            amounts[uses[i].host] = (struct amount){0};
    }
    free(amounts);
}

/* The oddest host first, and in it the functions that grew. */
static int compare_findings(const void *left, const void *right, void *context)
{
    const struct search *search = context;
    const struct finding *a = left, *b = right;
    int order = COMPARE(b->host_excess, a->host_excess);

    order = order
                ?: strcmp(interner_text(&search->coverage.hosts, a->host),
                          interner_text(&search->coverage.hosts, b->host));
    order = order ?: COMPARE(!a->group, !b->group);
    order = order ?: COMPARE(b->percent - b->usual_percent, a->percent - a->usual_percent);
    return order ?: groups_compare(&search->layout.groups, a->group, b->group);
}

/* Returns how many hosts have findings. */
static size_t sort_findings(struct search *search)
{
    double *excess = memory_zeroed(search->totals.count, sizeof *excess);
    size_t hosts = 0;

    array_each (finding, &search->findings)
        excess[finding->host] =
            fmax(excess[finding->host], fabs(finding->rate - finding->usual_rate));
    array_each (finding, &search->findings)
        finding->host_excess = excess[finding->host];
    if (search->findings.count)
        qsort_r(search->findings.items, search->findings.count, sizeof *search->findings.items,
                compare_findings, search);
    array_each (finding, &search->findings)
        hosts += finding == search->findings.items || finding->host != finding[-1].host;
    free(excess);
    return hosts;
}

static void add_columns(const struct search *search, struct table *table)
{
    const char *rate = rate_name(search->selection);

    array_push(&table->columns, field_traits[FIELD_HOST].column);
    array_push(&table->columns, (struct column){"percent", "share", CELL_PERCENT});
    array_push(&table->columns, (struct column){"usual_percent", "usual", CELL_PERCENT});
    array_push(&table->columns, (struct column){"shift_points", "shift", CELL_POINTS});
    rate_add_columns(table, rate, rate);
    rate_add_columns(table, table_printf(table, "usual_%s", rate), "usual");
    array_push(&table->columns, field_traits[FIELD_IMAGE].column);
    array_push(&table->columns, field_traits[FIELD_SYMBOL].column);
}

static void add_row(const struct search *search, const struct finding *finding, struct table *table)
{
    bool grew = finding->group ? finding->percent > finding->usual_percent
                               : finding->rate > finding->usual_rate;
    struct cell *cells = table_add_row(table, (struct row){.tone = grew ? TONE_BAD : TONE_GOOD});

    cells[0] = text_cell(
        interner_string(&table->strings, interner_text(&search->coverage.hosts, finding->host)));
    if (finding->group) {
        cells[1] = real_cell(finding->percent);
        cells[2] = real_cell(finding->usual_percent);
        cells[3] = real_cell(finding->percent - finding->usual_percent);
    }
    cells = rate_fill(table, rate_fill(table, cells + 4, finding->rate), finding->usual_rate);
    if (finding->group)
        memcpy(cells, groups_labels(&search->layout.groups, finding->group), 2 * sizeof *cells);
    else
        cells[1] = text_cell("[all functions]");
}

static void fill_table(struct search *search, struct table *table)
{
    size_t odd_hosts = sort_findings(search);
    size_t shown = layout_row_limit(&search->layout, search->findings.count);

    add_columns(search, table);
    for (size_t i = 0; i < shown; i++)
        add_row(search, &search->findings.items[i], table);
    if (!search->layout.report->options->no_header)
        table->footer =
            string_printf("%s of %s hosts differ%s from the rest%s.",
                          odd_hosts ? format_count(odd_hosts).text : "None",
                          format_count(search->hosts.count).text, odd_hosts <= 1 ? "s" : "",
                          shown < search->findings.count ? "; --top all shows every row" : "");
}

static bool tabulate(const struct report *report, struct table *table, struct error *err)
{
    struct search search = {report->selection};

    coverage_find(report->selection, &search.coverage);
    layout_init(&search.layout, report, table, OWN_ONLY);
    groups_add_field(&search.layout.groups, FIELD_IMAGE, true);
    groups_add_field(&search.layout.groups, FIELD_SYMBOL, true);
    add_up(&search);

    bool ok = search.hosts.count >= FEWEST_HOSTS ||
              fail(err, "it takes %d hosts to tell which is the odd one, and there %s %zu",
                   FEWEST_HOSTS, search.hosts.count == 1 ? "is" : "are", search.hosts.count) ||
              fail_advice(err, "compare two with --host ONE --base-host OTHER.");

    if (ok) {
        judge_all(&search);
        fill_table(&search, table);
    }
    layout_free(&search.layout);
    coverage_free(&search.coverage);
    array_free(&search.totals);
    array_free(&search.hosts);
    array_free(&search.uses);
    array_free(&search.findings);
    return ok;
}

const struct view outliers_view = {"outliers", BY_FRAME | BY_THREAD, .tabulate = tabulate};
