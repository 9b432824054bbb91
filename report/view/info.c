/* Where, when and how each recording was made, and its health. */
#include "format/support/text.h"
#include "format/support/units.h"
#include "report/view/view.h"
#include "report/view/words.h"

/* Empties `value`. A fact without one is left out. */
static void add_fact(struct table *table, const char *name, struct buffer *value)
{
    if (!value->size)
        return;

    struct cell *cells = table_add_row(table, (struct row){0});

    cells[0] = text_cell(name);
    cells[1] = text_cell(interner_string(&table->strings, buffer_string(value)));
    value->size = 0;
}

static void add_text(struct table *table, const char *name, const char *format, ...)
    PRINTF_LIKE(3, 4);

static void add_text(struct table *table, const char *name, const char *format, ...)
{
    struct buffer value = {0};
    va_list args;

    va_start(args, format);
    char *text = string_vprintf(format, args);
    va_end(args);

    buffer_put_string(&value, text);
    add_fact(table, name, &value);
    buffer_free(&value);
    free(text);
}

static void add_words(struct table *table, const char *name, const string_array *words)
{
    struct buffer value = {0};

    array_each (word, words) {
        buffer_put_string(&value, value.size ? " " : "");
        text_put_shell_word(&value, *word);
    }
    add_fact(table, name, &value);
    buffer_free(&value);
}

static void add_host(struct table *table, const struct tape_header *header)
{
    const u32_array *cpus = &header->cpus;
    struct buffer value = {0};

    add_text(table, "Host", "%s", header->host);
    add_text(table, "Kernel", "%s%s%s", header->kernel_release, *header->kernel_release ? ", " : "",
             machine_name(header->machine));
    for (size_t first = 0, last = 0; first < cpus->count; first = ++last) {
        while (last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1)
            last++;
        buffer_printf(&value, "%s%u", first ? "," : "", cpus->items[first]);
        if (last > first)
            buffer_printf(&value, "-%u", cpus->items[last]);
    }
    if (*header->cpu_model)
        buffer_printf(&value, "%s%s", value.size ? ", " : "", header->cpu_model);
    add_fact(table, "CPUs", &value);
    add_words(table, "Labels", &header->labels);
    buffer_free(&value);
}

static void add_method(struct table *table, const struct tape_header *header)
{
    struct buffer value = {0};

    array_each (event, &header->events) {
        size_t start = value.size;

        if (event->role == EVENT_SIDE_BAND)
            continue;
        buffer_printf(&value, "%s%s", start ? ", " : "", event->name);
        if (event->frequency_hz)
            buffer_printf(&value, " at %s Hz", format_count(event->frequency_hz).text);
        else if (event->role == EVENT_SAMPLING && event->period)
            buffer_printf(&value, " every %s", format_count(event->period).text);
        if (event->exclude_kernel || event->exclude_user)
            buffer_printf(&value, " (%s only)", event->exclude_kernel ? "user" : "kernel");
    }
    add_fact(table, "Events", &value);
    add_text(table, "Method", "%s, call graph %s%s%s", attach_method_name(header->method),
             call_graph_name(header->call_graph), *header->recorder ? ", by " : "",
             header->recorder);
    buffer_free(&value);
}

static void add_recording(struct table *table, const struct selection *selection,
                          const struct profile_recording *recording)
{
    uint64_t realtime_ns = selection->profile.realtime_ns, zero_ns = selection->first_ns;
    struct buffer value = {0};

    add_text(table, "Recording", "%s", recording->source);
    add_host(table, &recording->header);
    add_words(table, "Command", &recording->header.arguments);
    put_target(&value, &recording->header);
    add_fact(table, "Target", &value);
    add_method(table, &recording->header);
    if (realtime_ns)
        add_text(table, "Start", "%s", format_utc(realtime_ns + recording->start_ns).text);
    add_text(table, "Length", "%s", format_duration(recording_length_ns(recording)).text);
    add_text(table, "End", "%s", recording->health.stop_reason);
    array_each (doubt, &recording->health.doubts)
        buffer_printf(&value, "%s%.2f s to %.2f s", value.size ? ", " : "",
                      (double)(doubt->from_ns - MIN(zero_ns, doubt->from_ns)) / 1e9,
                      (double)(doubt->to_ns - MIN(zero_ns, doubt->to_ns)) / 1e9);
    add_fact(table, "In doubt", &value);
    buffer_free(&value);
}

static void add_count(struct table *table, const char *name, uint64_t count, const char *meaning)
{
    if (count)
        add_text(table, name, "%s %s", format_count(count).text, meaning);
}

static void add_samples(struct table *table, const struct selection *selection,
                        const struct profile_health *sum)
{
    const struct profile *profile = &selection->profile;
    struct buffer value = {0};

    buffer_put_string(&value, format_count(profile->sample_count).text);
    for (size_t i = 1; i < profile->events.count && profile->events.count > 2; i++)
        buffer_printf(&value, "%s %s %s", i > 1 ? "," : ":",
                      format_count(selection->event_samples.items[i]).text,
                      profile->events.items[i].name);
    add_fact(table, "Samples", &value);
    buffer_printf(&value, "%s of %s, ", format_count(selection->total.samples).text,
                  selection->event->name);
    put_weight(&value, selection->event, selection->total.weight);
    add_fact(table, "Selected", &value);
    if (sum->idle_samples)
        add_text(table, "Idle", "%s samples (%.1f%%), %s", format_count(sum->idle_samples).text,
                 percent_of(sum->idle_samples, sum->samples),
                 selection->filter.idle ? "included" : "left out; --idle includes them");
    else
        add_text(table, "Idle", "no samples");
    add_count(table, "Filtered", sum->samples_filtered, "samples of other processes, not recorded");
    add_count(table, "Duplicates", sum->duplicates, "samples of threads covered twice, removed");
    add_count(table, "Unpaired", sum->samples_unpaired, "switch-outs whose wait had no length");
    buffer_free(&value);
}

static void add_health(struct table *table, const struct selection *selection,
                       const struct health *health)
{
    const struct profile_health *sum = &health->sum;
    uint64_t unnamed = selection->total.samples - health->unnamed[NAMED].samples;
    struct buffer text = {0};

    add_text(table, "Complete", "%s", sum->complete ? "yes" : "no");
    add_text(table, "Lost", "%s%s (%.1f%%%s)", sum->lost_is_upper_bound ? "up to " : "",
             format_count(sum->samples_lost).text, health->lost_percent,
             selection->profile.events.count > 2 ? " of all events" : "");
    add_count(table, "Side-band", sum->side_band_lost, "records lost");
    if (health->coverage < 0)
        add_text(table, "Coverage", "unknown");
    else
        add_text(table, "Coverage", "%.1f%%: %s sampled of %s charged by the kernel",
                 100 * health->coverage, format_duration(sum->sampled_ns).text,
                 format_duration(sum->charged_ns).text);
    add_text(table, "Unnamed", "%s (%.1f%% of those selected)", format_count(unnamed).text,
             percent_of(unnamed, selection->total.samples));
    add_text(table, "Truncated", "%s (%.1f%%)", format_count(health->truncated).text,
             percent_of(health->truncated, health->judged));
    array_each (warning, &health->warnings) {
        put_warning(&text, warning);
        add_fact(table, warning_is_note(warning) ? "Note" : "Warning", &text);
    }
    buffer_free(&text);
}

/* A blank line before the rows from `first` on. */
static void start_section(struct table *table, size_t first)
{
    if (first < table->rows.count)
        table->rows.items[first].title = "";
}

static bool tabulate(const struct report *report, struct table *table, struct error *err UNUSED)
{
    const struct selection *selection = report->selection;
    size_t first;

    table->shape = TABLE_FACTS;
    array_push(&table->columns, (struct column){"name", "name", CELL_WORD});
    array_push(&table->columns, (struct column){"value", "value", CELL_PROSE});
    add_words(table, "Profile", selection->paths);
    for (size_t i = 1; i < selection->profile.recordings.count; i++) {
        first = table->rows.count;
        add_recording(table, selection, &selection->profile.recordings.items[i]);
        start_section(table, first);
    }
    first = table->rows.count;
    add_samples(table, selection, &report->health->sum);
    add_health(table, selection, report->health);
    start_section(table, first);
    return true;
}

const struct view info_view = {"info", .tabulate = tabulate};
