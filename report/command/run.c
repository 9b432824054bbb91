#include "report/command/run.h"

#include <locale.h>
#include <unistd.h>

#include "format/support/text.h"
#include "report/command/browse.h"
#include "report/command/browser.h"
#include "report/command/gate.h"
#include "report/command/load.h"
#include "report/command/pager.h"
#include "report/source/choose.h"
#include "report/writer/output.h"
#include "report/writer/table/formats.h"
#include "report/writer/table/header.h"
#include "report/writer/text_stream.h"

struct run {
    struct settings settings;
    struct loaded_report loaded;
    struct table table;
    struct output output;
    char *temporary_page; /* for --open without -o */
    bool page_is_written, grew;
};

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

static void print_table(struct run *run, bool with_header, FILE *out)
{
    const struct view_options *options = &run->settings.options;
    const struct view *view = run->settings.view;

    if (options->format == FORMAT_JSON) {
        json_t *head = header_json(&run->loaded.report, view, &run->table);

        print_json(&run->table, head, out);
        json_decref(head);
    } else if (options->format == FORMAT_CSV) {
        print_csv(&run->table, !options->no_header, out);
    } else {
        if (with_header)
            header_print(&run->loaded.report, view, &run->table, out);
        print_text(&run->table, &options->terminal, !options->no_header, out);
    }
}

static void page_table(struct run *run, bool with_header)
{
    struct buffer text = {0};
    FILE *stream = text_stream_open(&text);
    size_t lines = 0;

    print_table(run, with_header, stream);
    fclose(stream);
    for (size_t i = 0; i < text.size; i++)
        lines += text.data[i] == '\n';
    if (lines < run->settings.options.terminal.height ||
        !pager_show(pager_command(), buffer_bytes(&text)))
        fputs(buffer_string(&text), run->output.stream);
    buffer_free(&text);
}

static bool show_view(struct run *run, struct error *err)
{
    const struct settings *settings = &run->settings;
    const struct view *view = settings->view;
    bool is_info = view == &info_view; /* its rows are the header and the warnings */
    bool with_header = view->tabulate && !is_info && settings->options.format == FORMAT_TEXT &&
                       !settings->options.no_header;

    if (view->tabulate && !view->tabulate(&run->loaded.report, &run->table, err))
        return false;
    if (!is_info && (!with_header || !same_string(settings->output, "-")))
        header_warn(&run->loaded.report, view, &run->table, &settings->console);
    if (view->tabulate && settings->options.terminal.paged)
        page_table(run, with_header);
    else if (view->tabulate)
        print_table(run, with_header, run->output.stream);
    else if (!settings->writer->write(&run->loaded.report, run->output.stream, err))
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

    return !settings->has_limit || gate_check(&run->loaded.report, settings->limit_percent,
                                              &settings->console, &run->grew, err);
}

static bool print_report(struct run *run, int *status, struct error *err)
{
    bool ok = load_choose(&run->loaded, &run->settings, err) && open_output(run, err) &&
              load_report(&run->loaded, &run->settings, err) && show_view(run, err) &&
              open_page(run, err) && check_limit(run, err);

    *status = run->grew ? EXIT_GREW : EXIT_SUCCESS;
    return ok;
}

static bool do_job(struct run *run, int *status, struct error *err)
{
    if (run->settings.live.wanted)
        return browse_live(&run->settings, status, err);
    return run->settings.browse ? browse_profile(&run->settings, err)
                                : print_report(run, status, err);
}

int report_run(int argc, char **argv)
{
    struct run run = {0};
    struct error err = {0};
    int status = EXIT_SUCCESS;

    /* Names are UTF-8 whatever the user's locale, and patterns match them by character. */
    setlocale(LC_CTYPE, "C.UTF-8");
    if (!settings_parse(&run.settings, argc, argv, &err) || !do_job(&run, &status, &err))
        status = console_fail(&run.settings.console, &err);
    output_close(&run.output);
    if (run.temporary_page && !run.page_is_written)
        unlink(run.temporary_page);
    free(run.temporary_page);
    table_free(&run.table);
    load_free(&run.loaded);
    settings_free(&run.settings);
    return status;
}
