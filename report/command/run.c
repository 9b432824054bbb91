#include "report/command/run.h"

#include <locale.h>
#include <unistd.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/command/browser.h"
#include "report/command/gate.h"
#include "report/command/settings.h"
#include "report/select/no_match.h"
#include "report/source/choose.h"
#include "report/writer/output.h"
#include "report/writer/table/formats.h"
#include "report/writer/table/header.h"

/* The profile that is reported on, or the base of a diff. */
struct loaded {
    struct sources sources;
    struct selection *selection;
    struct health health;
};

struct run {
    struct settings settings;
    struct loaded current, base;
    struct diff diff;
    struct report report;
    struct table table;
    struct output output;
    char *temporary_page; /* for --open without -o */
    bool page_is_written, grew;
};

static bool choose_profiles(struct run *run, struct error *err)
{
    const struct settings *settings = &run->settings;
    const struct console *console = &settings->console;
    const char *base = NULL;

    if (settings->base) {
        if (!choose_profile(settings->base, NULL, console, &run->base.sources.names, err) ||
            !choose_sessions(settings->base_sessions, &run->base.sources.names, err))
            return false;
        base = settings->sessions & SESSION_CURRENT ? run->base.sources.names.items[0] : NULL;
    }
    if (!settings->operands.count && !choose_in_folder(settings->session_dir ?: ".", base, console,
                                                       &run->current.sources.names, err))
        return false;
    array_each (operand, &settings->operands)
        if (!choose_profile(*operand, base, console, &run->current.sources.names, err))
            return false;
    return choose_sessions(settings->sessions, &run->current.sources.names, err);
}

static bool open_output(struct run *run, struct error *err)
{
    struct settings *settings = &run->settings;
    enum file_kind kind;

    if (settings->open && same_string(settings->output, "-"))
        settings->output = run->temporary_page = browser_new_page_file(err);

    const char *path = settings->output;

    if (!path)
        return false;
    if (file_kind_at(path, &kind) &&
        (kind == FILE_TAPE || kind == FILE_PROFILE || kind == FILE_PERF_DATA))
        return fail(err, "%s is %s, and the report would replace it", path, file_kind_name(kind)) ||
               fail_advice(err, "-o names the file to write; a profile to read needs no option.");
    return output_open(&run->output, path, err);
}

static bool convert_recordings(struct run *run, struct error *err)
{
    const struct console *console = &run->settings.console;

    return sources_prepare(&run->base.sources, &run->current.sources, console, err) &&
           sources_prepare(&run->current.sources, &run->base.sources, console, err);
}

static bool load(struct loaded *loaded, const struct settings *settings, struct error *err)
{
    unsigned keys = settings->view->keys;
    uint64_t start_ns = now_ns();

    if (settings->base || (keys & BY_FRAME && settings->options.inclusive))
        keys |= BY_STACK;
    loaded->selection = selection_load(&loaded->sources, &settings->filter, keys, err);
    if (!loaded->selection ||
        (settings->global_percent && !selection_widen_whole(loaded->selection, err)))
        return false;
    console_detail(&settings->console, "read %s samples and %s stacks from %zu file%s in %s",
                   format_count(loaded->selection->profile.sample_count).text,
                   format_count(loaded->selection->profile.stacks.count - 1).text,
                   loaded->sources.names.count, plural(loaded->sources.names.count),
                   format_duration(now_ns() - start_ns).text);
    health_assess(loaded->selection, &loaded->health);
    return loaded->selection->total.samples ||
           explain_empty_selection(loaded->selection, &settings->console, err);
}

static bool select_samples(struct run *run, struct error *err)
{
    const struct settings *settings = &run->settings;

    if (!load(&run->current, settings, err))
        return false;
    run->report = (struct report){&settings->options, run->current.selection, &run->current.health};
    if (settings->base) {
        if (!load(&run->base, settings, err))
            return false;
        selections_share_names(run->base.selection, run->current.selection);
        if (!diff_compare(run->base.selection, run->current.selection, settings->diff, &run->diff,
                          err))
            return false;
        run->report.diff = &run->diff;
        run->report.base_health = &run->base.health;
    }
    return true;
}

static void print_table(struct run *run, bool with_header)
{
    const struct view_options *options = &run->settings.options;
    const struct view *view = run->settings.view;
    FILE *out = run->output.stream;

    if (options->format == FORMAT_JSON) {
        json_t *head = header_json(&run->report, view, &run->table);

        print_json(&run->table, head, out);
        json_decref(head);
    } else if (options->format == FORMAT_CSV) {
        print_csv(&run->table, !options->no_header, out);
    } else {
        if (with_header)
            header_print(&run->report, view, &run->table, out);
        print_text(&run->table, &options->terminal, !options->no_header, out);
    }
}

static bool show_view(struct run *run, struct error *err)
{
    const struct settings *settings = &run->settings;
    const struct view *view = settings->view;
    bool is_info = view == &info_view; /* its rows are the header and the warnings */
    bool with_header = view->tabulate && !is_info && settings->options.format == FORMAT_TEXT &&
                       !settings->options.no_header;

    if (view->tabulate && !view->tabulate(&run->report, &run->table, err))
        return false;
    if (!is_info && (!with_header || !same_string(settings->output, "-")))
        header_warn(&run->report, view, &run->table, &settings->console);
    if (view->tabulate)
        print_table(run, with_header);
    else if (!settings->writer->write(&run->report, run->output.stream, err))
        return false;
    return output_commit(&run->output, err);
}

static bool open_page(struct run *run, struct error *err)
{
    const struct settings *settings = &run->settings;

    run->page_is_written = true;
    return !settings->open || browser_open(settings->output, &settings->console, err);
}

static bool check_limit(struct run *run, struct error *err)
{
    const struct settings *settings = &run->settings;

    return !settings->has_limit ||
           gate_check(&run->report, settings->limit_percent, &settings->console, &run->grew, err);
}

static void loaded_free(struct loaded *loaded)
{
    health_free(&loaded->health);
    selection_free(loaded->selection);
    sources_free(&loaded->sources);
}

int report_run(int argc, char **argv)
{
    struct run run = {0};
    struct error err = {0};
    int status = EXIT_SUCCESS;

    /* Names are UTF-8 whatever the user's locale, and patterns match them by character. */
    setlocale(LC_CTYPE, "C.UTF-8");
    if (!settings_parse(&run.settings, argc, argv, &err) || !choose_profiles(&run, &err) ||
        !open_output(&run, &err) || !convert_recordings(&run, &err) ||
        !select_samples(&run, &err) || !show_view(&run, &err) || !open_page(&run, &err) ||
        !check_limit(&run, &err))
        status = console_fail(&run.settings.console, &err);
    else if (run.grew)
        status = EXIT_GREW;
    output_close(&run.output);
    if (run.temporary_page && !run.page_is_written)
        unlink(run.temporary_page);
    free(run.temporary_page);
    table_free(&run.table);
    diff_free(&run.diff);
    loaded_free(&run.base);
    loaded_free(&run.current);
    settings_free(&run.settings);
    return status;
}
