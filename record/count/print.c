#include "record/count/print.h"

#include <inttypes.h>

#include "format/generic_event.h"
#include "format/support/text.h"

static bool counts_time(const struct event *event)
{
    const struct tape_event numbers = {.type = event->attr.type, .config = event->attr.config};

    return tape_event_counts_time(&numbers);
}

static const char *unit_of(const struct event *event)
{
    return counts_time(event) ? "ns" : or_empty(event->unit);
}

/* In the event's unit; `otherwise` if the event never got a counter. */
static struct short_text value_of(const struct total *total, bool grouped, const char *otherwise)
{
    uint64_t estimate = total_estimate(total);
    struct short_text value = format_count(estimate);

    if (total_share_counted(total) == 0)
        snprintf(value.text, sizeof value.text, "%s", otherwise);
    else if (total->event->scale > 0)
        snprintf(value.text, sizeof value.text, "%.3f", (double)estimate * total->event->scale);
    else if (!grouped)
        snprintf(value.text, sizeof value.text, "%" PRIu64, estimate);
    return value;
}

static double seconds(uint64_t ns)
{
    return (double)ns / (double)NS_PER_S;
}

/* NULL if the totals are not split. */
static const char *place_kind(const struct count_request *request)
{
    return request->by_thread ? "tid" : request->by_cpu ? "cpu" : NULL;
}

/* In quotes, with `escape` before each of the `special` characters. */
static void put_quoted(struct buffer *out, const char *text, const char *special, char escape)
{
    struct buffer printable = {0};

    text_put_printable(&printable, text);
    buffer_put_u8(out, '"');
    for (const char *at = buffer_string(&printable); *at; at++) {
        if (strchr(special, *at))
            buffer_put_u8(out, (uint8_t)escape);
        buffer_put_u8(out, (uint8_t)*at);
    }
    buffer_put_u8(out, '"');
    buffer_free(&printable);
}

static void put_json_string(struct buffer *out, const char *prefix, const char *text)
{
    buffer_put_string(out, prefix);
    put_quoted(out, text, "\"\\", '\\');
}

static void put_csv_field(struct buffer *out, const char *text)
{
    if (strpbrk(text, "\","))
        put_quoted(out, text, "\"", '"');
    else
        text_put_printable(out, text);
    buffer_put_u8(out, ',');
}

/* The ratios that people work out from pairs of hardware events. */
static const struct ratio {
    uint64_t part, whole;
    double factor;
    const char *text;
} ratios[] = {
    {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, " a cycle"},
    {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100, "% of branches"},
    {PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of references"},
};

static bool is_hardware(const struct total *total, uint64_t config)
{
    return total->event->attr.type == PERF_TYPE_HARDWARE &&
           (uint32_t)total->event->attr.config == config && total_estimate(total);
}

static bool same_scope(const struct total *a, const struct total *b)
{
    const struct event *first = a->event, *second = b->event;

    return a->place == b->place && first->attr.exclude_user == second->attr.exclude_user &&
           first->attr.exclude_kernel == second->attr.exclude_kernel &&
           first->attr.config >> CONFIG_PMU_SHIFT == second->attr.config >> CONFIG_PMU_SHIFT;
}

static void print_ratio(const total_array *totals, const struct total *part, struct buffer *out)
{
    for (const struct ratio *ratio = ratios; ratio < ratios + COUNT_OF(ratios); ratio++) {
        if (!is_hardware(part, ratio->part))
            continue;
        array_each (whole, totals) {
            if (is_hardware(whole, ratio->whole) && same_scope(part, whole)) {
                double value = (double)total_estimate(part) / (double)total_estimate(whole);

                buffer_printf(out, "  %.2f%s", value * ratio->factor, ratio->text);
                return;
            }
        }
    }
}

static void print_text_row(const struct count_report *report, const struct total *total,
                           int name_columns, struct buffer *out)
{
    const struct event *event = total->event;
    double amount = (double)total_estimate(total) * (event->scale > 0 ? event->scale : 1);
    double rate = amount / seconds(MAX(report->to_ns - report->from_ns, 1));

    if (total->place != WHOLE_TARGET)
        buffer_printf(out, "%s %-8" PRIu32, place_kind(report->request), total->place);
    buffer_printf(out, "%19s %-2s  %-*s", value_of(total, true, "not counted").text, unit_of(event),
                  name_columns, event->name);
    if (total_share_counted(total) == 0) {
        buffer_put_string(out, "  (no counter was free: count fewer events at once)\n");
        return;
    }
    if (counts_time(event))
        buffer_printf(out, "  %15.3f CPUs", rate / (double)NS_PER_S);
    else
        buffer_printf(out, "  %15s a second", format_count((uint64_t)MIN(rate + 0.5, 1e18)).text);
    print_ratio(report->totals, total, out);
    if (total_share_counted(total) < 0.9995)
        buffer_printf(out, "  (scaled up from %.1f%% of the time)",
                      100 * total_share_counted(total));
    buffer_put_u8(out, '\n');
}

static void print_text(const struct count_report *report, struct buffer *out)
{
    size_t name_columns = 0;

    array_each (total, report->totals)
        name_columns = MAX(name_columns, strlen(total->event->name));
    buffer_put_string(out, "Counts for ");
    text_put_printable(out, report->target);
    if (report->request->interval_ns)
        buffer_printf(out, ", from %.3f to %.3f s:\n", seconds(report->from_ns),
                      seconds(report->to_ns));
    else
        buffer_printf(out, ", in %s:\n", format_duration(report->to_ns).text);
    array_each (total, report->totals)
        print_text_row(report, total, (int)name_columns, out);
}

static void print_json(const struct count_report *report, struct buffer *out)
{
    put_json_string(out, "{\"info\": {\"target\": ", report->target);
    buffer_printf(out, ", \"time\": %.6f, \"seconds\": %.6f, \"notes\": [", seconds(report->to_ns),
                  seconds(report->to_ns - report->from_ns));
    array_each (note, report->notes)
        put_json_string(out, note == report->notes->items ? "" : ", ", *note);
    buffer_put_string(out, "]}, \"rows\": [");
    array_each (total, report->totals) {
        buffer_put_string(out, total == report->totals->items ? "{" : ", {");
        if (total->place != WHOLE_TARGET)
            buffer_printf(out, "\"%s\": %" PRIu32 ", ", place_kind(report->request), total->place);
        put_json_string(out, "\"event\": ", total->event->name);
        buffer_printf(out, ", \"count\": %s", value_of(total, false, "null").text);
        put_json_string(out, ", \"unit\": ", unit_of(total->event));
        buffer_printf(out, ", \"percent_counted\": %.2f}", 100 * total_share_counted(total));
    }
    buffer_put_string(out, "]}\n");
}

static void put_place_field(const struct count_report *report, const struct total *total,
                            struct buffer *out)
{
    if (total->place != WHOLE_TARGET)
        buffer_printf(out, "%" PRIu32, total->place);
    if (place_kind(report->request))
        buffer_put_u8(out, ',');
}

static void print_csv(const struct count_report *report, struct buffer *out)
{
    const char *place = place_kind(report->request);

    if (!report->from_ns)
        buffer_printf(out, "time,%s%sevent,count,unit,percent_counted\n", or_empty(place),
                      place ? "," : "");
    array_each (total, report->totals) {
        buffer_printf(out, "%.6f,", seconds(report->to_ns));
        put_place_field(report, total, out);
        put_csv_field(out, total->event->name);
        put_csv_field(out, value_of(total, false, "").text);
        put_csv_field(out, unit_of(total->event));
        buffer_printf(out, "%.2f\n", 100 * total_share_counted(total));
    }
}

static void print_brief(const struct count_report *report, struct buffer *out)
{
    if (report->request->interval_ns)
        buffer_printf(out, "timestamp,%.1f\n", seconds(clock_ns(CLOCK_REALTIME)));
    array_each (total, report->totals) {
        put_place_field(report, total, out);
        put_csv_field(out, total->event->name);
        put_csv_field(out, value_of(total, false, "0").text);
        buffer_printf(out, "%.2f\n", 100 * total_share_counted(total));
    }
}

void count_report_print(const struct count_report *report, struct buffer *out)
{
    static void (*const printers[])(const struct count_report *, struct buffer *) = {
        [COUNT_TEXT] = print_text,
        [COUNT_JSON] = print_json,
        [COUNT_CSV] = print_csv,
        [COUNT_BRIEF] = print_brief,
    };

    printers[report->request->format](report, out);
}
