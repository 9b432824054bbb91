#include "report/writer/page/page.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/select/sample_filter.h"
#include "report/view/table.h"
#include "report/writer/json_stream.h"
#include "report/writer/names.h"
#include "report/writer/page/origin.h"
#include "report/writer/page/tables.h"
#include "report/writer/page/template.h"

/* The sections of --info, without the warnings. */
static json_t *facts(const struct report *report, struct error *err)
{
    struct health health = *report->health;
    struct table table = {0};
    json_t *sections = NULL, *lines = NULL;

    health.warnings.count = 0;
    if (info_view.tabulate(&(struct report){report->options, report->selection, &health}, &table,
                           err))
        sections = allocated(json_array());
    for (size_t row = 0; sections && row < table.rows.count; row++) {
        const struct cell *cells = table_row_cells(&table, row);

        if (!lines || table.rows.items[row].title)
            lines = json_push(sections, json_array());
        json_push(lines, json_pack("[oo]", name_json(or_empty(cells[0].text)),
                                   name_json(or_empty(cells[1].text))));
    }
    table_free(&table);
    return sections;
}

static bool put_health(json_t *parent, const struct report *report, struct error *err)
{
    json_t *sections = facts(report, err);

    if (!sections)
        return false;

    json_t *health =
        json_put(parent, "health",
                 json_pack("{so so}", "title", profile_title_json(&report->selection->profile),
                           "facts", sections));
    json_t *warnings = json_put(health, "warnings", json_array());

    array_each (warning, &report->health->warnings)
        json_push(warnings,
                  json_pack("{so so sb}", "problem", name_json(warning->problem), "advice",
                            name_json(warning->advice), "minor", warning_is_note(warning)));
    return true;
}

static bool add_event(json_t *events, const struct report *report, struct error *err)
{
    json_t *event = page_tables(report, err);

    if (!event || !put_health(json_push(events, event), report, err))
        return false;
    if (!report->diff)
        return true;

    const struct diff *diff = report->diff;
    struct report base = {report->options, diff->before, report->base_health};
    json_t *standard =
        json_pack("{sf sb sb so}", "noisePercent", diff->options.noise_percent, "byShare",
                  diff->options.by_share, "commandFailed",
                  selection_failed_status(diff->before) || selection_failed_status(diff->after),
                  "scaling", name_json(or_empty(diff->before->filter.as_base)));

    return put_health(json_put(event, "base", standard), &base, err);
}

static bool add_other_event(json_t *events, const struct report *first, const char *name,
                            struct error *err)
{
    struct filter filter = first->selection->filter;

    filter.event = name;

    struct selection *selection =
        selection_load(first->selection->sources, &filter, page_writer.view.keys, err);
    struct health health = {0};
    bool ok = selection;

    if (ok && selection->total.samples) {
        health_assess(selection, &health);
        ok = add_event(events, &(struct report){first->options, selection, &health}, err);
    }
    health_free(&health);
    selection_free(selection);
    return ok;
}

static bool add_events(json_t *events, const struct report *report, struct error *err)
{
    const struct selection *selection = report->selection;
    const struct profile *profile = &selection->profile;
    const uint64_t *samples = selection->event_samples.items;
    uint32_t waits = profile_waits_event(profile), clock = profile_clock_event(profile);
    bool ok = add_event(events, report, err);

    /* Fields belong to one event. */
    if (selection->event_was_chosen || report->diff ||
        field_criteria_are_used(&selection->filter.fields))
        return ok;
    for (uint32_t row = 1; ok && row < profile->events.count; row++)
        if (row != selection_event_row(selection))
            ok = add_other_event(events, report, profile->events.items[row].name, err);
    if (ok && waits && clock && samples[waits] && samples[clock])
        ok = add_other_event(events, report, WALL_EVENT, err);
    return ok;
}

static json_t *subtitle(const struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    size_t recordings = profile->recordings.count - 1;
    struct buffer text = {0};

    if (recordings > 1)
        buffer_printf(&text, "%s recordings \u00b7 ", format_count(recordings).text);
    if (recordings && !profile_has_several_hosts(profile) &&
        *profile->recordings.items[1].header.host)
        buffer_printf(&text, "%s \u00b7 ", profile->recordings.items[1].header.host);
    if (profile->realtime_ns)
        buffer_printf(&text, "%s \u00b7 ",
                      format_utc(profile->realtime_ns + selection->first_ns).text);
    buffer_put_string(&text, format_duration(selection->last_ns - selection->first_ns).text);

    json_t *string = name_json(buffer_string(&text));

    buffer_free(&text);
    return string;
}

/* Only a "<" can end a script element, and in JSON it stands only in strings. */
static int put_in_script(const char *json, size_t size, void *out)
{
    for (const char *at; (at = memchr(json, '<', size)); json = at + 1) {
        fwrite(json, 1, (size_t)(at - json), out);
        fputs("\\u003c", out);
        size -= (size_t)(at - json) + 1;
    }
    fwrite(json, 1, size, out);
    return 0;
}

static bool write_page(const struct report *report, FILE *out, struct error *err)
{
    json_t *data = allocated(json_pack("{so so so}", "title",
                                       profile_title_json(&report->selection->profile), "subtitle",
                                       subtitle(report->selection), "origin", page_origin(report)));
    bool ok = add_events(json_put(data, "events", json_array()), report, err);

    if (ok) {
        fputs((const char *)page_template, out);
        fputs("<script id=\"data\" type=\"application/json\">", out);
        if (json_dump_callback(data, put_in_script, out, JSON_STREAM_FLAGS) != 0)
            out_of_memory();
        fputs("</script>\n</body>\n</html>\n", out);
    }
    json_decref(data);
    return ok;
}

const struct writer page_writer = {
    .view = {"html", BY_STACK | BY_THREAD, .takes_diff = true, .shows_callers = true},
    .write = write_page,
};
