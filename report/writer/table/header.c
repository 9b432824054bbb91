#include "report/writer/table/header.h"

#include <math.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/view/shorten.h"
#include "report/view/words.h"
#include "report/writer/info_json.h"
#include "report/writer/quote.h"
#include "report/writer/table/formats.h"
#include "report/writer/table/wait_summary.h"

enum { LABEL_WIDTH = 9, UNEQUAL_LENGTH_PERCENT = 10 };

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

static void put_origin(struct buffer *out, const struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    const char *host = array_last(&profile->recordings)->header.host;
    size_t hosts = count_hosts(profile);

    buffer_put_string(out, selection->paths->items[0]);
    if (selection->paths->count > 1)
        buffer_printf(out, " and %s more", format_count(selection->paths->count - 1).text);
    buffer_printf(out, ", %s", format_duration(selection->last_ns - selection->first_ns).text);
    if (hosts > 1)
        buffer_printf(out, " on %s hosts", format_count(hosts).text);
    else if (*host)
        buffer_printf(out, " on %s", host);
    if (profile->realtime_ns)
        buffer_printf(out, " from %s", format_utc(profile->realtime_ns + selection->first_ns).text);
}

/* On one line, however long the command. */
static void print_target(struct printer *printer, const struct profile *profile)
{
    const struct terminal *terminal = printer->terminal;
    struct buffer target = {0};

    if (profile->recordings.count == 2)
        put_target(&target, &array_last(&profile->recordings)->header);
    else
        buffer_printf(&target, "those of %s recordings; --info lists them",
                      format_count(profile->recordings.count - 1).text);
    text_put_printable(&printer->text, buffer_string(&target));
    if (terminal->width > LABEL_WIDTH)
        shorten(&printer->text, CELL_LINE, terminal->width - LABEL_WIDTH, terminal);
    print_labelled(printer, STYLE_FAINT, "Target:");
    buffer_free(&target);
}

static void put_selected_weight(struct buffer *out, const struct selection *selection,
                                uint64_t weight)
{
    if (*selection->weight_field)
        buffer_printf(out, "a total %s of %s", selection->weight_field, format_count(weight).text);
    else
        put_weight(out, selection->event, weight);
}

static void put_event(struct buffer *out, const struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    uint64_t samples = selection->total.samples;

    buffer_printf(out, "%s%s%s %s%s, ", selection->event->name, *selection->event->name ? ", " : "",
                  format_count(samples).text,
                  selection->event->off_cpu && !selection->event->is_wall ? "wait" : "sample",
                  plural(samples));
    put_selected_weight(out, selection, selection->total.weight);
    if (selection->idle.samples && !selection->idle_ns.count)
        buffer_printf(out, ", without %s idle", format_count(selection->idle.samples).text);
    for (size_t i = 2; i < profile->events.count && !selection->filter.event; i++)
        buffer_printf(out, "%s%s", i == 2 ? "; also --event " : ", ",
                      profile->events.items[i].name);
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

    put_selected_weight(out, diff->after, total.before.weight);
    buffer_put_string(out, " became ");
    buffer_put_string(out, diff->after->event->counts_time
                               ? format_duration(total.after.weight).text
                               : format_count(total.after.weight).text);
    if (!diff->has_verdicts) {
        buffer_printf(out, ". No verdict: %s.",
                      diff->before->total.samples && diff->after->total.samples
                          ? "a recorded command failed"
                          : "one side has no samples");
        return;
    }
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

    return !diff->options.by_share && !diff->before->filter.as_base &&
           array_last(&diff->after->profile.recordings)->header.target_kind != TARGET_COMMAND &&
           fabs(percent_of(after_ns, before_ns) - 100) > UNEQUAL_LENGTH_PERCENT;
}

typedef void warning_sink(void *context, const char *prefix, const struct warning *warning);

static bool shows_callers(const struct report *report, const struct view *view)
{
    return view->shows_callers || report->options->inclusive;
}

static bool matters(const struct report *report, const struct view *view,
                    const struct warning *warning, bool of_base)
{
    if (report->options->every_warning)
        return true;
    /* The base's notes and missing names are mostly the profile's own over again. */
    if (warning->minor || (of_base && warning_is_note(warning)))
        return false;
    if (same_string(warning->kind, "unnamed"))
        return !of_base && (view->shows_callers || view->keys & BY_CODE);
    return !warning->about_callers || shows_callers(report, view) ||
           filter_uses(&report->selection->filter, MATCH_STACK);
}

static void each_warning(const struct report *report, const struct view *view,
                         const struct table *table, warning_sink *sink, void *context)
{
    array_each (warning, &report->health->warnings)
        if (matters(report, view, warning, false))
            sink(context, "", warning);
    if (report->diff) {
        array_each (warning, &report->base_health->warnings)
            if (matters(report, view, warning, true))
                sink(context, "In the base: ", warning);
        if (lengths_distort(report->diff))
            sink(
                context, "",
                &(struct warning){"diff", "The recordings differ in length, so all times differ.",
                                  "Compare shares with --by-share, or equal lengths with --time."});
    }
    array_each (problem, &table->warnings)
        sink(context, "", &(struct warning){view->name, *problem, ""});
}

static void print_warning(void *context, const char *prefix, const struct warning *warning)
{
    struct printer *printer = context;
    bool is_note = warning_is_note(warning);

    buffer_put_string(&printer->text, prefix);
    put_warning(&printer->text, warning);
    print_labelled(printer, is_note ? STYLE_FAINT : STYLE_YELLOW, is_note ? "Note:" : "Warning:");
}

void header_print(const struct report *report, const struct view *view, const struct table *table,
                  FILE *out)
{
    struct printer printer = {&report->options->terminal, out};
    const struct selection *selection = report->selection;

    put_origin(&printer.text, selection);
    print_labelled(&printer, STYLE_FAINT, "Profile:");
    if (report->diff) {
        put_origin(&printer.text, report->diff->before);
        print_labelled(&printer, STYLE_FAINT, "Base:");
    }
    if (selection->filter.window) {
        buffer_put_string(&printer.text, selection->filter.window);
        print_labelled(&printer, STYLE_FAINT, "Window:");
    }
    if (report->diff && report->diff->before->filter.as_base) {
        buffer_put_string(&printer.text, report->diff->before->filter.as_base);
        print_labelled(&printer, STYLE_FAINT, "Against:");
    }
    print_target(&printer, &selection->profile);
    put_event(&printer.text, selection);
    print_labelled(&printer, STYLE_FAINT, "Event:");
    put_wait_kinds(&printer.text, selection);
    if (printer.text.size)
        print_labelled(&printer, STYLE_FAINT, "Kinds:");
    if (selection->idle.samples && selection->idle_ns.count) {
        put_idle_waits(&printer.text, selection);
        print_labelled(&printer, STYLE_FAINT, "Idle:");
    }
    if (selection->filter.words.count) {
        put_filter(&printer.text, selection);
        print_labelled(&printer, STYLE_FAINT, "Filter:");
    }
    if (report->diff) {
        put_total_change(&printer.text, report->diff);
        print_labelled(&printer, STYLE_FAINT, "Total:");
    }
    each_warning(report, view, table, print_warning, &printer);
    if (interpreter_fold_is_needed(&selection->fold) && view->keys & BY_CODE)
        print_warning(&printer, "",
                      &(struct warning){"note",
                                        "The interpreter's own frames count for the functions that "
                                        "they ran.",
                                        "--interpreter-frames shows them."});
    fputc('\n', out);
    buffer_free(&printer.text);
}

static void send_to_console(void *console, const char *prefix, const struct warning *warning)
{
    struct buffer text = {0};

    put_warning(&text, warning);
    (warning_is_note(warning) ? console_note : console_warn)(console, "%s%s", prefix,
                                                             buffer_string(&text));
    buffer_free(&text);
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
        json_put(head, "info", info_json(report->selection, report->health, view == &info_view));

    array_each (problem, &table->warnings)
        json_push(json_object_get(info, "warnings"),
                  warning_json(&(struct warning){view->name, *problem, ""}));
    if (report->selection->event->off_cpu)
        json_put(info, "wait_kinds_ns", wait_kinds_json(report->selection));
    if (*report->selection->weight_field)
        json_put(info, "weight_field", json_text(report->selection->weight_field));
    if (report->selection->filter.window)
        json_put(info, "window", json_text(report->selection->filter.window));
    if (report->diff && report->diff->before->filter.as_base)
        json_put(head, "against", json_text(report->diff->before->filter.as_base));
    if (report->diff) {
        json_put(head, "base", info_json(report->diff->before, report->base_health, false));

        json_t *total = json_put(head, "total", json_object());

        json_put(total, "growth_percent", json_rounded(report->diff->total.growth_percent));
        json_put(total, "beyond_noise", json_boolean(report->diff->total.beyond_noise));
        json_put(total, "verdict", json_text(change_verdict(&report->diff->total)));
    }
    return head;
}
