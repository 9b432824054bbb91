#include "report/command/settings.h"

#include <math.h>
#include <unistd.h>

#include "format/support/options.h"
#include "format/support/text.h"
#include "report/command/oprofile.h"
#include "report/command/pager.h"
#include "report/command/specification.h"
#include "report/command/wait_options.h"
#include "report/history/views.h"
#include "report/source/choose.h"
#include "report/terminal/place.h"
#include "report/writer/export/export.h"
#include "report/writer/page/page.h"

/* Runs of one program differ by a few percent on an ordinary machine, however many samples. */
#define DEFAULT_NOISE_PERCENT 8.0

/* These only choose between tables of code, so the finer one wins: opreport takes -l with them. */
static bool refines(const struct view *view, const struct view *other)
{
    if (view == &page_writer.view) /* it then holds the source too */
        return other == &annotate_view;
    return other == &symbols_view && (view == &details_view || view == &lines_view ||
                                      view == &callgraph_view || view == &annotate_view);
}

static bool choose_view(struct settings *settings, const struct view *view, struct error *err)
{
    if (!settings->view || refines(view, settings->view))
        settings->view = view;
    if (settings->view == view || refines(settings->view, view))
        return true;
    error_set(err, 0, true, "only one view can be shown, and the %s view was asked for already",
              settings->view->name);
    if (view == &details_view && settings->view == &annotate_view)
        error_advise(err, "for opannotate's -d, write --search-dirs.");
    return false;
}

#define VIEW_SETTER(name, view)                                                                    \
    static bool name(void *settings, const char *value UNUSED, struct error *err)                  \
    {                                                                                              \
        return choose_view(settings, &(view), err);                                                \
    }

VIEW_SETTER(show_images, images_view)
VIEW_SETTER(show_symbols, symbols_view)
VIEW_SETTER(show_processes, processes_view)
VIEW_SETTER(show_threads, threads_view)
VIEW_SETTER(show_cpus, cpus_view)
VIEW_SETTER(show_cgroups, cgroups_view)
VIEW_SETTER(show_hosts, hosts_view)
VIEW_SETTER(show_lines, lines_view)
VIEW_SETTER(show_details, details_view)
VIEW_SETTER(show_callgraph, callgraph_view)
VIEW_SETTER(show_tree, tree_view)
VIEW_SETTER(show_info, info_view)
VIEW_SETTER(show_waits, waits_view)
VIEW_SETTER(show_wakers, wakers_view)

static bool show_fields(void *field, const char *value, struct error *err)
{
    struct settings *settings = field;

    return option_list(&settings->options.group_fields, value, err) &&
           choose_view(settings, &fields_view, err);
}
VIEW_SETTER(show_timeline, timeline_view)
VIEW_SETTER(show_cores, cores_view)
VIEW_SETTER(show_outliers, outliers_view)

static bool choose_writer(struct settings *settings, const struct writer *writer, struct error *err)
{
    settings->writer = writer;
    return choose_view(settings, &writer->view, err);
}

static bool show_page(void *settings, const char *value UNUSED, struct error *err)
{
    return choose_writer(settings, &page_writer, err);
}

static bool open_page(void *settings, const char *value, struct error *err)
{
    ((struct settings *)settings)->open = true;
    return show_page(settings, value, err);
}

static bool show_annotation(void *field, const char *value, struct error *err)
{
    struct settings *settings = field;

    settings->options.symbol = value ? value : settings->options.symbol;
    return choose_view(settings, &annotate_view, err);
}

static bool is_symbol(const char *word)
{
    return !is_specification(word) && !names_profile(word);
}

static bool show_export(void *settings, const char *value, struct error *err)
{
    ARRAY(const char *) names = {0};
    unsigned index;

    for (size_t i = 0; export_writers[i]; i++)
        array_push(&names, export_writers[i]->view.name);
    array_push(&names, NULL);

    bool ok = option_choice(value, names.items, &index, err);

    array_free(&names);
    return ok && choose_writer(settings, export_writers[index], err);
}

#define FILTER_SETTER(name, option, criterion, wanted)                                             \
    static bool name(void *filter, const char *value, struct error *err)                           \
    {                                                                                              \
        return filter_add(filter, criterion, wanted, option, value, err);                          \
    }

FILTER_SETTER(want_pids, "--pid", MATCH_PID, true)
FILTER_SETTER(want_tids, "--tid", MATCH_TID, true)
FILTER_SETTER(want_names, "--comm", MATCH_COMM, true)
FILTER_SETTER(want_cpus, "--cpu", MATCH_CPU, true)
FILTER_SETTER(want_cgroups, "--cgroup", MATCH_CGROUP, true)
FILTER_SETTER(want_hosts, "--host", MATCH_HOST, true)
FILTER_SETTER(want_label, "--label", MATCH_LABEL, true)
FILTER_SETTER(want_images, "--image", MATCH_IMAGE, true)
FILTER_SETTER(want_symbols, "--include-symbols", MATCH_SYMBOL, true)
FILTER_SETTER(refuse_symbols, "--exclude-symbols", MATCH_SYMBOL, false)
FILTER_SETTER(want_files, "--include-file", MATCH_FILE, true)
FILTER_SETTER(refuse_files, "--exclude-file", MATCH_FILE, false)
FILTER_SETTER(want_stacks, "--focus", MATCH_STACK, true)
FILTER_SETTER(refuse_stacks, "--ignore", MATCH_STACK, false)

static bool want_stacks_too(void *filter, const char *value, struct error *err)
{
    return filter_add_focus_clause(filter, value, err);
}

static bool set_time(void *field, const char *value, struct error *err)
{
    struct settings *settings = field;

    return history_set_time(&settings->history, &settings->filter, value, err);
}

static bool set_percent(void *field, const char *value, struct error *err)
{
    char *end;
    double percent = strtod(value, &end);

    *(double *)field = percent;
    return (end != value && isfinite(percent) && percent >= 0 &&
            (!*end || same_string(end, "%"))) ||
           fail(err, "'%s' is not a percentage, such as 0.5 or 10", value);
}

static bool set_threshold(void *field, const char *value, struct error *err)
{
    struct view_options *options = field;

    options->has_threshold = true;
    return set_percent(&options->threshold_percent, value, err) &&
           (options->threshold_percent <= 100 || fail(err, "%s is over 100%%", value));
}

static bool set_base(void *field, const char *value, struct error *err)
{
    const char *earlier = *(const char **)field;

    return earlier ? fail(err, "there is one base, and %s was given already", earlier)
                   : option_string(field, value, err);
}

static bool set_limit(void *field, const char *value, struct error *err)
{
    struct settings *settings = field;

    settings->has_limit = true;
    return set_percent(&settings->limit_percent, value, err);
}

static bool set_top(void *field, const char *value, struct error *err)
{
    *(uint64_t *)field = UINT64_MAX;
    return same_string(value, "all") || option_number(field, value, err);
}

static bool set_format(void *field, const char *value, struct error *err)
{
    return option_choice(value, (const char *[]){"text", "json", "csv", NULL}, field, err);
}

static bool add_source_map(void *field, const char *value, struct error *err)
{
    return (strchr(value, '=') || fail(err, "'%s' is not OLD=NEW", value)) &&
           option_strings(field, value, err);
}

#define AT(member) offsetof(struct settings, member)

static const struct option_row rows[] = {
    {.help = "Views:"},
    {"images", 0, NULL, show_images, 0, "programs, libraries and the kernel (the default)"},
    {"symbols", 'l', NULL, show_symbols, 0, "functions"},
    {"processes", 0, NULL, show_processes, 0, "processes; an exec starts a new row"},
    {"threads", 0, NULL, show_threads, 0, "threads"},
    {"cpus", 0, NULL, show_cpus, 0, "CPUs"},
    {"cgroups", 0, NULL, show_cgroups, 0, "cgroups, and so containers and services"},
    {"hosts", 0, NULL, show_hosts, 0, "hosts"},
    {"lines", 0, NULL, show_lines, 0, "source lines"},
    {"details", 'd', NULL, show_details, 0, "addresses"},
    {"callgraph", 'c', NULL, show_callgraph, 0, "each function's callers and callees"},
    {"tree", 0, NULL, show_tree, 0, "the call tree, top down"},
    {"annotate", 0, "[SYMBOL]", show_annotation, 0,
     "source with counts, of SYMBOL or of the hottest functions", is_symbol},
    {"waits", 0, NULL, show_waits, 0, "single waits, the longest first, with who ended each"},
    {"wakers", 0, NULL, show_wakers, 0, "waiting time by who ended the wait"},
    {"group-by", 0, "FIELDS", show_fields, 0, "the values of a tracepoint's or a uprobe's fields"},
    {"timeline", 0, NULL, show_timeline, 0, "CPU use by minute, with the top functions"},
    {"cores", 0, NULL, show_cores, 0, "what each function costs in cores, on all hosts"},
    {"outliers", 0, NULL, show_outliers, 0, "the hosts that differ from the rest, and where"},
    {"info", 0, NULL, show_info, 0, "host, command, events and health"},
    {"browse", 0, NULL, option_flag, AT(browse),
     "explore in the terminal, starting at the functions or at another view"},
    {"html", 0, NULL, show_page, 0,
     "one self-contained page, with a flame graph; --source adds source text"},
    {"open", 0, NULL, open_page, 0, "show that page in your browser"},
    {"export", 0, "FORMAT", show_export, 0,
     "folded, pprof, speedscope, firefox, callgrind, samples or svg"},

    {.help = "What views show:"},
    {"inclusive", 0, NULL, option_flag, AT(options.inclusive), "add totals with callees"},
    {"inlines", 0, NULL, option_flag, AT(options.inlines), "give inlined functions their own rows"},
    {"invert", 0, NULL, option_flag, AT(options.invert), "show the tree bottom up"},
    {"hide-kernel", 0, NULL, option_flag, AT(filter.hide_kernel),
     "count time in the kernel for the user function that entered it"},
    {"interpreter-frames", 0, NULL, option_flag, AT(filter.interpreter_frames),
     "keep the interpreter's own functions between those of Python"},
    {"show-kernel", 0, NULL, option_flag, AT(options.show_kernel),
     "in text, follow waits into libraries and the kernel"},
    {"step", 0, "TIME", option_duration, AT(options.step_ns), "the timeline's time for each row"},
    {"assembly", 0, NULL, option_flag, AT(options.assembly), "annotate instructions too"},
    {"source-dir", 0, "DIR", option_strings, AT(options.source_dirs),
     "also look for source files here"},
    {"source-map", 0, "OLD=NEW", add_source_map, AT(options.source_maps),
     "look for source under NEW that was built under OLD"},

    {.help = "Filters (a LIST has commas, and its names may hold * and ?):"},
    {"pid", 0, "LIST", want_pids, AT(filter), "these processes"},
    {"tgid", 0, "LIST", want_pids, AT(filter), NULL}, /* for --live, where --pid is the target */
    {"tid", 0, "LIST", want_tids, AT(filter), "these threads"},
    {"comm", 0, "LIST", want_names, AT(filter), "processes and threads of these names"},
    {"cpu", 0, "LIST", want_cpus, AT(filter), "these CPUs, such as 0,4-7"},
    {"cgroup", 0, "LIST", want_cgroups, AT(filter), "these cgroups, and those below them"},
    {"host", 0, "LIST", want_hosts, AT(filter), "these hosts"},
    {"label", 0, "KEY=VALUE", want_label, AT(filter), "recordings with this label"},
    {"image", 0, "LIST", want_images, AT(filter), "samples in these images"},
    {"event", 0, "NAME", option_string, AT(filter.event),
     "this event, or wall (default: the first)"},
    {.offset = AT(filter), .group = &wait_filter_options},
    {"time", 0, "FROM,TO", set_time, 0,
     "as in 03:05,03:15 or -15m or 'yesterday 03:00', or 2s,3s since the start"},
    {"focus", 0, "REGEX", want_stacks, AT(filter), "stacks with a function that matches"},
    {"and-focus", 0, "REGEX", want_stacks_too, AT(filter),
     "of those, the ones that also have such a function"},
    {"ignore", 0, "REGEX", refuse_stacks, AT(filter), "stacks with no function that matches"},
    {"idle", 0, NULL, option_flag, AT(filter.idle), "include idle time, and waiting for work"},
    {"threshold", 't', "PERCENT", set_threshold, AT(options), "leave out smaller rows"},
    {"top", 0, "N", set_top, AT(options.top), "the first N rows, or 'all'"},

    {.help = "Comparing:"},
    {"diff", 0, "BASE", set_base, AT(base), "show the change against BASE, a profile or a tape"},
    {"fail-above", 0, "PERCENT", set_limit, 0,
     "exit 3 if the total or a function grew by more, beyond noise"},
    {"by-share", 0, NULL, option_flag, AT(diff.by_share),
     "compare shares and not times, for recordings of unequal length or load"},
    {"noise", 0, "PERCENT", set_percent, AT(diff.noise_percent),
     "a smaller change is noise, whatever the samples say (default: 8)"},
    {.offset = AT(history), .group = &history_option_group},

    {.offset = AT(live), .group = &live_option_group},

    {.help = "From opreport and opannotate:"},
    {"accumulated", 'a', NULL, option_flag, AT(options.accumulated), "add running sums"},
    {"debug-info", 'g', NULL, option_flag, AT(options.show_source),
     "add each function's file and line"},
    {"show-address", 'w', NULL, option_flag, AT(options.show_address),
     "add each function's address"},
    {"long-filenames", 'f', NULL, option_flag, AT(options.long_names), "show whole paths"},
    {"demangle", 'D', "STYLE", option_demangling, AT(options.demangling), "normal, smart or none"},
    {"sort", 's', "LIST", option_sort_keys, AT(options.sort_keys),
     "by sample, symbol, image, debug or vma"},
    {"reverse-sort", 'r', NULL, option_flag, AT(options.reverse), "reverse the order"},
    {"global-percent", '%', NULL, option_flag, AT(global_percent),
     "give percentages of all samples, not of the selection"},
    {"include-symbols", 'i', "LIST", want_symbols, AT(filter), "samples in these functions"},
    {"exclude-symbols", 'e', "LIST", refuse_symbols, AT(filter), "no samples in these functions"},
    {"include-file", 0, "LIST", want_files, AT(filter), "samples in these source files"},
    {"exclude-file", 0, "LIST", refuse_files, AT(filter), "no samples in these source files"},
    {"exclude-dependent", 'x', NULL, option_flag, AT(filter.programs_only),
     "no samples in libraries or the kernel"},
    {"source", 0, NULL, show_annotation, 0, "the same as --annotate"},
    {"search-dirs", 0, "LIST", option_list, AT(options.source_dirs), "the same as --source-dir"},
    {"base-dirs", 'b', "LIST", option_list, AT(options.source_prefixes),
     "take these off the start of source paths"},
    {"merge", 'm', "LIST", option_merge, 0, NULL},
    {"image-path", 'p', "LIST", option_for_conv, AT(console), NULL},
    {"root", 'R', "DIR", option_for_conv, AT(console), NULL},
    {"xml", 'X', NULL, option_xml, 0, NULL},
    {"output-dir", 0, "DIR", option_output_dir, 0, NULL},
    {"objdump-params", 0, "LIST", option_ignored, 0, NULL},
    {"output-file", 0, "FILE", option_string, AT(output), NULL},

    {.help = "Input and output:"},
    {"session-dir", 0, "DIR", option_string, AT(session_dir), "look for the default profile here"},
    {"output", 'o', "FILE", option_string, AT(output), "write here, not to standard output"},
    {"format", 0, "FORMAT", set_format, AT(options.format), "text, json or csv"},
    {"no-header", 'n', NULL, option_flag, AT(options.no_header),
     "print only the rows; warnings go to standard error"},
    {"no-pager", 0, NULL, option_flag, AT(no_pager), "print a long report without the pager"},
    {"quiet", 'q', NULL, option_flag, AT(console.quiet), "no messages but warnings and errors"},
    {"verbose", 'V', "[LEVELS]", option_verbose, AT(console.verbose),
     "more messages, and every warning", is_verbose_levels},
};

static bool lies_in(const struct option_row *row, size_t offset, size_t size)
{
    return row->offset - offset < size;
}

static enum given_role role_of(const struct settings *settings, const struct option_row *row)
{
    static const char *const of_output[] = {"output",     "output-file", "format", "no-header",
                                            "fail-above", "no-pager",    "browse"};

    array_each (earlier, &settings->options.given.options)
        if (same_string(earlier->name, row->name))
            return earlier->role;
    if (settings->view != settings->last_noted_view || row->set == show_symbols ||
        row->set == show_annotation || row->set == show_page || row->set == open_page)
        return GIVEN_VIEW;
    for (size_t i = 0; i < COUNT_OF(of_output); i++)
        if (same_string(row->name, of_output[i]))
            return GIVEN_OUTPUT;
    if (row->offset && lies_in(row, AT(console), sizeof settings->console))
        return GIVEN_OUTPUT;
    if (lies_in(row, AT(options), sizeof settings->options))
        return GIVEN_DISPLAY;
    if (lies_in(row, AT(filter), sizeof settings->filter) || row->offset == AT(global_percent) ||
        row->set == set_time)
        return GIVEN_FILTER;
    if (lies_in(row, AT(diff), sizeof settings->diff) || row->offset == AT(base) ||
        starts_with(row->name, "base-"))
        return GIVEN_DIFF;
    return GIVEN_OTHER;
}

static void note_option(void *field, const struct option_row *row, const char *value)
{
    struct settings *settings = field;

    array_push(&settings->options.given.options,
               (struct given_option){row->name, value, role_of(settings, row)});
    settings->last_noted_view = settings->view;
}

static const struct command_line command_line = {
    .tool = RPT_NAME,
    .usage = "Usage: " RPT_NAME " [VIEW] [FILTERS] [PROFILE...]\n"
             "       " RPT_NAME " --live [VIEW] [FILTERS] [--pid N | --system-wide | COMMAND...]\n"
             "Show where the time went. With no PROFILE, or with a folder, read the newest\n"
             "*.profile there, or data.zst if that is newer. A tape is converted first. Several\n"
             "are merged. OProfile's specifications, such as image:libc* and tgid:4121, work\n"
             "as filters.\n",
    .examples = "  " RPT_NAME " --symbols\n"
                "  " RPT_NAME " --browse\n"
                "  " RPT_NAME " --live --pid 4121\n"
                "  " RPT_NAME " --tree --focus parse_request\n"
                "  " RPT_NAME " --annotate parse_request --assembly\n"
                "  " RPT_NAME " --threads --time 2s,2.5s --format csv\n"
                "  " RPT_NAME " --waits --wait-kind lock,disk\n"
                "  " RPT_NAME " --html --open data.zst\n"
                "  " RPT_NAME " --diff old.profile --fail-above 10 new.profile\n",
    .rows = rows,
    .row_count = COUNT_OF(rows),
    .note = note_option,
};

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');

    return dot && strcasecmp(dot + 1, extension) == 0;
}

static bool names_page(const char *path)
{
    return has_extension(path, "html") || has_extension(path, "htm");
}

/* A name's ending is a promise to whoever opens the file. */
static bool check_output_name(const struct settings *settings, struct error *err)
{
    static const char *const pictures[] = {"svg", "png", "pdf", "jpg", "jpeg"};
    const char *path = settings->output;

    if (names_page(path) && settings->writer != &page_writer)
        return fail_usage(err, "%s names a page, but the %s view is none", path,
                          settings->view->name) ||
               fail_advice(err, "ask for the page with --html alone, or name another file.");
    for (size_t i = 0; i < COUNT_OF(pictures); i++)
        if (has_extension(path, pictures[i]) && !same_string(settings->view->name, pictures[i]))
            return fail_usage(err, "%s names a picture, but the %s view is %s", path,
                              settings->view->name,
                              settings->writer == &svg_writer ? "of another kind" : "none") ||
                   fail_advice(err, "for a flame graph, write --export svg -o profile.svg, or a "
                                    "page with --html -o profile.html");
    if (!settings->writer && settings->options.format == FORMAT_TEXT &&
        (has_extension(path, "json") || has_extension(path, "csv")))
        console_warn(&settings->console, "%s gets plain text, unless you add --format %s.", path,
                     has_extension(path, "csv") ? "csv" : "json");
    return true;
}

static const struct view *implied_view(const struct settings *settings)
{
    const struct view_options *options = &settings->options;

    if (options->assembly)
        return &annotate_view;
    if (options->step_ns)
        return &timeline_view;
    if (options->invert)
        return &tree_view;
    if (options->inclusive || options->inlines || options->show_source || options->show_address ||
        settings_compare(settings) || settings->browse ||
        filter_uses(&settings->filter, MATCH_SYMBOL))
        return &symbols_view;
    return &images_view;
}

static bool check_browsing(const struct settings *settings, struct error *err)
{
    const char *option = settings->live.wanted ? "--live" : "--browse";

    if (screen_for_view(settings->view, false) == SCREEN_END)
        return fail_usage(err, "%s has no screen for the %s view", option, settings->view->name);
    if (!same_string(settings->output, "-") || settings->options.format != FORMAT_TEXT ||
        settings->has_limit)
        return fail_usage(err, "%s is for the terminal, and takes no -o, --format or --fail-above",
                          option) ||
               fail_advice(err, settings->live.wanted ? "its key w saves a tape."
                                                      : "leave it out to get a report.");
    return true;
}

static bool check_combination(const struct settings *settings, struct error *err)
{
    const struct view *view = settings->view;
    const struct view_options *options = &settings->options;

    if (settings->browse && !check_browsing(settings, err))
        return false;
    if (settings_compare(settings) && !view->takes_diff && !settings->browse)
        return fail_usage(err, "%s does not work with the %s view",
                          settings->base ? "--diff" : "comparing", view->name);
    if (options->step_ns && view != &timeline_view)
        return fail_usage(err, "--step works with --timeline, not the %s view", view->name);
    if (!settings_compare(settings) && (settings->has_limit || settings->diff.by_share))
        return fail_usage(err, "%s needs --diff BASE",
                          settings->has_limit ? "--fail-above" : "--by-share");
    if (options->assembly && view != &annotate_view && view != &page_writer.view)
        return fail_usage(err, "--assembly works with --annotate, not the %s view", view->name);
    if (options->invert && !settings->writer && view != &tree_view)
        return fail_usage(err, "--invert works with --tree, not the %s view", view->name);
    if (settings->writer && settings->writer->binary && !settings->open &&
        same_string(settings->output, "-") && isatty(STDOUT_FILENO))
        return fail_usage(err, "the %s view is not for a terminal", view->name) ||
               fail_advice(err, "write it to a file with -o FILE.");
    return true;
}

bool settings_parse(struct settings *settings, int argc, char **argv, struct error *err)
{
    *settings = (struct settings){
        .console.tool = RPT_NAME,
        .output = "-",
        .base_sessions = SESSION_CURRENT,
        .diff.noise_percent = -1,
    };

    struct command_line line = command_line;

    line.ends_at_operand = asks_for_live(argc, argv);
    if (!line.ends_at_operand)
        respell_help_and_version(argc, argv);
    if (!options_parse(&line, argc, argv, settings, &settings->operands, err))
        return false;
    array_each (operand, &settings->operands)
        array_push(&settings->options.given.operands, *operand);
    if (line.ends_at_operand && !settings->live.wanted)
        return fail_usage(err, "--live must stand before the command");
    if (!live_settings_finish(settings, err) ||
        (!settings->live.wanted && !take_specifications(settings, err)))
        return false;
    settings->browse |= settings->live.wanted;
    if (!settings->view && settings->options.format == FORMAT_TEXT && names_page(settings->output))
        show_page(settings, NULL, err);
    if (!settings->view && has_extension(settings->output, "svg"))
        choose_writer(settings, &svg_writer, err);
    if (!settings->view)
        settings->view = implied_view(settings);
    /* A listing has no running sums, so there -a is opannotate's. */
    settings->options.assembly |= settings->view == &annotate_view && settings->options.accumulated;
    settings->options.every_warning = settings->console.verbose;
    if (settings->diff.noise_percent < 0)
        settings->diff.noise_percent = settings->has_limit
                                           ? fmin(settings->limit_percent, DEFAULT_NOISE_PERCENT)
                                           : DEFAULT_NOISE_PERCENT;
    settings->diff.inlines = settings->options.inlines;
    if (settings->options.format == FORMAT_TEXT && same_string(settings->output, "-"))
        settings->options.terminal = terminal_of(stdout);
    settings->options.terminal.paged =
        settings->options.terminal.height && !settings->no_pager && pager_command();
    wait_options_settle(&settings->filter, settings->view, &settings->options,
                        settings->options.format == FORMAT_TEXT &&
                            (!settings->writer || settings->writer == &svg_writer));
    return check_combination(settings, err) && check_output_name(settings, err);
}

void settings_free(struct settings *settings)
{
    filter_free(&settings->filter);
    live_settings_free(&settings->live);
    filter_free(&settings->history.base);
    array_free(&settings->operands);
    array_free(&settings->options.given.options);
    array_free(&settings->options.given.operands);
    array_free(&settings->options.sort_keys);
    array_free(&settings->options.group_fields);
    array_free(&settings->options.source_dirs);
    array_free(&settings->options.source_maps);
    array_free(&settings->options.source_prefixes);
}
