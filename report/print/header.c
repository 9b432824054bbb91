#include "report/print/header.h"

#include <math.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/health/summary.h"
#include "report/print/formats.h"
#include "report/print/quote.h"
#include "report/print/shorten.h"

enum { LABEL_WIDTH = 9, UNEQUAL_LENGTH_PERCENT = 10, MAX_TARGET_WIDTH = 60 };

struct printer {
    const struct terminal *terminal;
    FILE *out;
    struct buffer text;
};

/* Prints `printer->text` after the label, and empties it. */
static void print_labelled(struct printer *printer, enum style style, const char *label)
{
    struct buffer line = {0}, printable = {0};

    put_styled(&line, printer->terminal, style, label);
    put_spaces(&line, LABEL_WIDTH - strlen(label));
    text_put_printable(&printable, buffer_string(&printer->text));
    put_wrapped(&line, printer->terminal, LABEL_WIDTH, buffer_string(&printable));
    print_line(&line, printer->out);
    printer->text.size = 0;
    buffer_free(&printable);
    buffer_free(&line);
}

static size_t count_hosts(const struct profile *profile)
{
    struct interner hosts = {0};

    for (size_t i = 1; i < profile->recordings.count; i++)
        interner_add(&hosts, string_bytes(profile->recordings.items[i].header.host));

    size_t count = hosts.entries.count;

    interner_free(&hosts);
    return count;
}

static void put_origin(struct printer *printer, const struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    const struct tape_header *header = &array_last(&profile->recordings)->header;
    size_t recordings = profile->recordings.count - 1, hosts = count_hosts(profile);
    struct buffer *out = &printer->text, target = {0}, printable = {0};

    buffer_put_string(out, selection->paths->items[0]);
    if (selection->paths->count > 1)
        buffer_printf(out, " and %s more", format_count(selection->paths->count - 1).text);
    if (recordings == 1)
        put_target(&target, header);
    else
        buffer_printf(&target, "%s recordings", format_count(recordings).text);
    text_put_printable(&printable, buffer_string(&target));
    if (printer->terminal->width)
        shorten(&printable, CELL_LINE, MAX_TARGET_WIDTH, printer->terminal);
    buffer_printf(out, ": %s", buffer_string(&printable));
    if (hosts > 1)
        buffer_printf(out, " on %s hosts", format_count(hosts).text);
    else if (*header->host)
        buffer_printf(out, " on %s", header->host);
    buffer_printf(out, ", %s", format_duration(selection->last_ns - selection->first_ns).text);
    if (profile->realtime_ns)
        buffer_printf(out, " from %s", format_utc(profile->realtime_ns + selection->first_ns).text);
    buffer_free(&printable);
    buffer_free(&target);
}

static void put_event(struct buffer *out, const struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    uint64_t samples = selection->total.samples;
    const char *separator = " (--event also takes ";

    buffer_printf(out, "%s, %s %s%s, ", selection->event->name, format_count(samples).text,
                  selection->event->off_cpu ? "wait" : "sample", plural(samples));
    put_weight(out, selection->event, selection->total.weight);
    if (selection->idle.samples)
        buffer_printf(out, ", without %s idle", format_count(selection->idle.samples).text);
    if (selection->filter.event || profile->events.count <= 2)
        return;
    for (size_t i = 2; i < profile->events.count; i++, separator = ", ")
        buffer_printf(out, "%s%s", separator, profile->events.items[i].name);
    buffer_put_u8(out, ')');
}

static void put_filter(struct buffer *out, const struct selection *selection)
{
    array_each (word, &selection->filter.words)
        buffer_printf(out, "%s ", *word);
    buffer_printf(out, "(%.1f%% of the samples)",
                  percent_of(selection->total.samples,
                             selection->event_samples.items[selection_event_row(selection)]));
}

static void put_total_change(struct buffer *out, const struct diff *diff)
{
    struct change total = diff->total;
    size_t flagged = 0;

    put_weight(out, diff->after->event, total.before.weight);
    buffer_put_string(out, " became ");
    buffer_put_string(out, diff->after->event->counts_time
                               ? format_duration(total.after.weight).text
                               : format_count(total.after.weight).text);
    if (diff->options.by_share)
        buffer_put_string(out, "; only shares are compared");
    else if (isfinite(total.growth_percent))
        buffer_printf(out, ": %+.1f%%, %s noise", total.growth_percent,
                      total.beyond_noise ? "beyond" : "within");
    array_each (function, &diff->functions)
        flagged += function->change.beyond_noise;
    buffer_printf(out, ". %s function%s changed.", flagged ? format_count(flagged).text : "No",
                  flagged > 1 ? "s" : "");
}

/* A server's time grows with the length of its recording; a command's length is a result. */
static bool lengths_distort(const struct diff *diff)
{
    uint64_t before_ns = diff->before->end_ns - diff->before->start_ns;
    uint64_t after_ns = diff->after->end_ns - diff->after->start_ns;

    return !diff->options.by_share &&
           array_last(&diff->after->profile.recordings)->header.target_kind != TARGET_COMMAND &&
           fabs(percent_of(after_ns, before_ns) - 100) > UNEQUAL_LENGTH_PERCENT;
}

typedef void warning_sink(void *context, bool is_note, const char *prefix, const char *problem,
                          const char *advice);

static void each_warning(const struct report *report, const struct view *view,
                         const struct table *table, warning_sink *sink, void *context)
{
    const struct selection *selection = report->selection;
    bool callers_matter = view->write || view->shows_callers || report->options->inclusive ||
                          filter_uses(&selection->filter, MATCH_STACK);
    const struct health *healths[] = {report->base_health, report->health};

    for (size_t i = 0; i < COUNT_OF(healths); i++) {
        for (size_t j = 0; healths[i] && j < healths[i]->warnings.count; j++) {
            const struct warning *warning = &healths[i]->warnings.items[j];
            bool matters = !warning->minor && (callers_matter || !warning->about_callers);

            /* The base's notes and missing names are mostly the profile's own over again. */
            if (i == 0 && (warning_is_note(warning) || same_string(warning->kind, "unnamed")))
                matters = false;
            if (matters || report->options->every_warning)
                sink(context, warning_is_note(warning) || warning->minor,
                     i == 0 ? "In the base: " : "", warning->problem, warning->advice);
        }
    }
    if (report->diff && lengths_distort(report->diff))
        sink(context, false, "", "The two recordings differ in length, so every time differs.",
             "Compare shares with --by-share, or equal lengths with --time.");
    array_each (warning, &table->warnings)
        sink(context, false, "", *warning, "");
}

static void print_warning(void *context, bool is_note, const char *prefix, const char *problem,
                          const char *advice)
{
    struct printer *printer = context;

    buffer_printf(&printer->text, "%s%s%s%s", prefix, problem, *advice ? " " : "", advice);
    print_labelled(printer, is_note ? STYLE_FAINT : STYLE_YELLOW, is_note ? "Note:" : "Warning:");
}

void header_print(const struct report *report, const struct view *view, const struct table *table,
                  FILE *out)
{
    struct printer printer = {&report->options->terminal, out};
    const struct selection *selection = report->selection;

    put_origin(&printer, selection);
    print_labelled(&printer, STYLE_FAINT, "Profile:");
    if (report->diff) {
        put_origin(&printer, report->diff->before);
        print_labelled(&printer, STYLE_FAINT, "Base:");
    }
    put_event(&printer.text, selection);
    print_labelled(&printer, STYLE_FAINT, "Event:");
    if (selection->filter.words.count) {
        put_filter(&printer.text, selection);
        print_labelled(&printer, STYLE_FAINT, "Filter:");
    }
    if (report->diff) {
        put_total_change(&printer.text, report->diff);
        print_labelled(&printer, STYLE_FAINT, "Total:");
    }
    each_warning(report, view, table, print_warning, &printer);
    fputc('\n', out);
    buffer_free(&printer.text);
}

static void send_to_console(void *console, bool is_note, const char *prefix, const char *problem,
                            const char *advice)
{
    (is_note ? console_note : console_warn)(console, "%s%s%s%s", prefix, problem,
                                            *advice ? " " : "", advice);
}

void header_warn(const struct report *report, const struct view *view, const struct table *table,
                 const struct console *console)
{
    each_warning(report, view, table, send_to_console, (void *)console);
}

json_t *header_json(const struct report *report, const struct view *view, const struct table *table)
{
    json_t *head = allocated(json_object());
    json_t *info =
        json_put(head, "info", summary_json(report->selection, report->health, view == &info_view));

    array_each (problem, &table->warnings)
        json_push(json_object_get(info, "warnings"),
                  warning_json(&(struct warning){view->name, *problem, ""}));
    if (report->diff) {
        json_put(head, "base", summary_json(report->diff->before, report->base_health, false));

        json_t *total = json_put(head, "total", json_object());

        json_put(total, "growth_percent", json_rounded(report->diff->total.growth_percent));
        json_put(total, "beyond_noise", json_boolean(report->diff->total.beyond_noise));
        json_put(total, "verdict", json_text(change_verdict(&report->diff->total)));
    }
    return head;
}
