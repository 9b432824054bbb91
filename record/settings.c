#include "record/settings.h"

#include <ctype.h>

#include "format/support/options.h"
#include "format/support/text.h"
#include "record/host/host.h"

#define MAX_RING_BYTES GIB

static bool is_pid_list(const char *word)
{
    return isdigit((unsigned char)*word) && !word[strspn(word, "0123456789, \t\n")];
}

/* Commas, or the white space that "$(pgrep NAME)" gives. */
static bool set_pids(void *field, const char *value, struct error *err)
{
    static const char separators[] = ", \t\n";
    u32_array *pids = field;
    size_t count = pids->count;

    for (const char *at = value; *(at += strspn(at, separators));) {
        int length = (int)strcspn(at, separators);
        char *end;
        unsigned long pid = strtoul(at, &end, 10);

        if (!isdigit((unsigned char)*at) || end != at + length || !pid || pid > INT32_MAX)
            return fail(err, "'%.*s' is not a process id", length, at);
        array_push(pids, (uint32_t)pid);
        at = end;
    }
    return pids->count > count || fail(err, "no process id is given");
}

static bool set_method(void *field, const char *value, struct error *err)
{
    return option_choice(value, (const char *const[]){"auto", "cpu", "inherit", NULL}, field, err);
}

static bool set_bundle(void *field, const char *value, struct error *err)
{
    return option_choice(value, (const char *const[]){"none", "symbols", "full", NULL}, field, err);
}

static bool want_runtimes(void *field, const char *value UNUSED, struct error *err UNUSED)
{
    struct bundle_settings *bundle = field;

    bundle->all_runtimes = bundle->jvm = true;
    return true;
}

static bool set_stack_size(void *field, const char *value, struct error *err)
{
    if (!option_size(field, value, err))
        return false;
    return *(uint64_t *)field <= 64 * KIB || fail(err, "the kernel copies at most 64K");
}

static bool set_ring_size(void *field, const char *value, struct error *err)
{
    if (!option_size(field, value, err))
        return false;
    return *(uint64_t *)field <= MAX_RING_BYTES ||
           fail(err, "the most is %s", format_size(MAX_RING_BYTES).text);
}

/* perf's "dwarf,SIZE" too. */
static bool set_call_graph(void *field, const char *value, struct error *err)
{
    struct sampling_request *sampling = field;

    if (starts_with(value, "dwarf,") || starts_with(value, "auto,")) {
        sampling->call_graph = *value == 'd' ? CALL_GRAPH_DWARF : CALL_GRAPH_AUTO;
        return set_stack_size(&sampling->stack_bytes, strchr(value, ',') + 1, err);
    }
    return option_choice(value, (const char *const[]){"none", "fp", "dwarf", "auto", NULL},
                         &sampling->call_graph, err);
}

static bool is_depth(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

/* After --call-graph dwarf, as in perf, it changes nothing. OProfile's depth is ignored. */
static bool want_call_graph(void *field, const char *value, struct error *err)
{
    enum call_graph *call_graph = field;

    if (value && !is_depth(value))
        return fail(err, "'%s' is not a depth", value) ||
               fail_advice(err, "choose the method with --call-graph.");
    if (*call_graph == CALL_GRAPH_NONE)
        *call_graph = CALL_GRAPH_AUTO;
    return true;
}

static bool set_frequency(void *field, const char *value, struct error *err)
{
    if (!same_string(value, "max"))
        return option_number(field, value, err);
    *(uint64_t *)field = host_max_sample_rate_hz();
    return true;
}

static bool set_label(void *field, const char *value, struct error *err)
{
    if (!strchr(value, '=') || *value == '=')
        return fail(err, "'%s' is not KEY=VALUE", value);
    return option_strings(field, value, err);
}

static bool check_levels(const char *levels, struct error *err)
{
    static const char *const known[] = {"debug", "record", "convert",     "misc", "sfile",
                                        "arcs",  "all",    "perf_events", NULL};
    char *copy = string_copy(levels), *rest = copy;
    unsigned index;
    bool ok = true;

    while (ok && rest)
        ok = option_choice(strsep(&rest, ","), known, &index, err);
    free(copy);
    return ok;
}

static bool is_levels(const char *word)
{
    return check_levels(word, &(struct error){0});
}

/* operf's levels are all one here. */
static bool set_verbose(void *field, const char *value, struct error *err)
{
    return (!value || check_levels(value, err)) && option_flag(field, value, err);
}

/* Defines the setter of a letter that means one thing to operf and another to perf. */
#define CLASH(letter, operf, perf)                                                                 \
    static bool refuse_##letter(void *field UNUSED, const char *value UNUSED, struct error *err)   \
    {                                                                                              \
        error_set(err, 0, true, "operf and perf use this letter differently");                     \
        return fail_advice(err, "for operf's meaning write " operf "; for perf's, " perf ".");     \
    }

CLASH(a, "--append", "--system-wide (--all-cpus)")
CLASH(c, "--separate-cpu", "--period (its --count); for ophelp's, --cpu-type")
CLASH(d, "--session-dir", "--data, which " REC_NAME " lacks; for ophelp's, --get-default-event")
CLASH(k, "--vmlinux", "--clockid, which " REC_NAME " lacks")
CLASH(t, "--separate-thread", "--pid, and then '" RPT_NAME " --tid'")
CLASH(u, "--help (--usage)", "--uid, which " REC_NAME " lacks; for ophelp's, --unit-mask")
CLASH(v, "--version", "--verbose")

static bool refuse_xml(void *field UNUSED, const char *value UNUSED, struct error *err)
{
    return fail(err, "there is no XML output") ||
           fail_advice(err, "--list-events and --check-events print a line for each event.");
}

static option_setter print_help;

#define AT(member) offsetof(struct settings, member)

static const struct option_row rows[] = {
    {.help = "What to record, other than COMMAND:"},
    {"pid", 'p', "N[,N...]", set_pids, AT(target.pids),
     "these processes, with their threads and descendants, until all have exited"},
    {"system-wide", 's', NULL, option_flag, AT(target.system_wide),
     "every process, and kernel threads"},
    {"all-cpus", 0, NULL, option_flag, AT(target.system_wide)},
    {"cgroup", 'G', "PATH", option_string, AT(target.cgroup),
     "a cgroup and those below it, such as a container or a service"},
    {"duration", 0, "TIME", option_duration, AT(duration_ns),
     "stop after this long, and end COMMAND with SIGTERM"},

    {.help = "Sampling:"},
    {"events", 'e', "LIST", option_strings, AT(sampling.events.lists),
     "what to sample (default " DEFAULT_EVENT "): an event, a tracepoint, or " UPROBE_FORM},
    {"event", 0, "LIST", option_strings, AT(sampling.events.lists)},
    {"frequency", 'F', "HZ", set_frequency, AT(sampling.events.frequency_hz),
     "samples a second on each busy CPU, or 'max' (default 999)"},
    {"freq", 0, "HZ", set_frequency, AT(sampling.events.frequency_hz)},
    {"period", 0, "N", option_number, AT(sampling.events.period),
     "take a sample at every Nth event instead"},
    {"call-graph", 0, "auto|none|fp|dwarf", set_call_graph, AT(sampling),
     "how to get stacks: from the addresses in stack memory (auto, the default), by frame pointers "
     "alone, or from all stack memory, data included"},
    {"callgraph", 'g', "[DEPTH]", want_call_graph, AT(sampling.call_graph),
     "means --call-graph auto; stacks are whole, whatever the DEPTH", is_depth},
    {"stack-size", 0, "SIZE", set_stack_size, AT(sampling.stack_bytes),
     "how much stack 'auto' and 'dwarf' may read (default 64K, the kernel's most)"},
    {"off-cpu", 0, NULL, option_flag, AT(sampling.off_cpu),
     "also record waits, and who ended them, as the event off-cpu"},
    {"method", 0, "auto|cpu|inherit", set_method, AT(sampling.method),
     "attach to CPUs, which needs privileges, or to threads (default: the best allowed)"},
    {"ring-size", 0, "SIZE", set_ring_size, AT(sampling.ring_bytes),
     "the kernel's buffer on each CPU (default: to suit the rate)"},

    {.help = "Names:"},
    {"bundle", 0, "none|symbols|full", set_bundle, AT(bundle.level),
     "what of each binary goes into the tape (default symbols); full adds code and debug "
     "information"},
    {"arguments", 0, NULL, option_flag, AT(target.whole_arguments),
     "record whole command lines, with any secrets in them (default: the program, and an "
     "interpreter's script)"},
    {"runtimes", 0, NULL, want_runtimes, AT(bundle),
     "get names and stacks from Java, Python, Node.js and .NET"},
    {"jvm", 0, NULL, option_flag, AT(bundle.jvm), "the same for JVMs alone"},

    {.help = "Output:"},
    {"output", 'o', "FILE", option_string, AT(output.path),
     "the tape (default data.zst), or - for standard output; an existing file moves to FILE.old"},
    {"append", 0, NULL, option_flag, AT(output.append), "add to an existing tape instead"},
    {"session-dir", 0, "DIR", option_string, AT(output.session_dir),
     "put the default file in this folder"},
    {"label", 0, "KEY=VALUE", set_label, AT(labels), "tag the recording, for filters"},
    {"keep-last", 0, "TIME", option_duration, AT(output.keep_last_ns),
     "keep only the last TIME, in memory; write it at the stop and on each SIGUSR2"},
    {"rotate", 0, "TIME", option_duration, AT(output.rotate_ns),
     "start a new dated file this often"},
    {"keep-files", 0, "N", option_number, AT(output.keep_files),
     "delete all but the newest N dated files"},
    {"max-size", 0, "SIZE", option_size, AT(output.max_bytes),
     "at this size, delete the oldest dated file, or else stop"},

    {.help = "Counting:"},
    {"count", 0, NULL, option_flag, AT(count.wanted), "print totals of events, and write no tape"},
    {"interval", 0, "TIME", option_duration, AT(count.interval_ns),
     "print the totals of each TIME"},
    {"format", 0, "text|json|csv", count_option_format, AT(count), "how to print them"},
    {"thread-list", 'r', "TID[,TID...]", count_option_threads, AT(count),
     "count these threads, without their children"},
    {"cpu-list", 'C', "CPUS", count_option_cpus, AT(count), "count on these CPUs, such as 0,2-3"},
    {"separate-thread", 0, NULL, option_flag, AT(count.by_thread),
     "a total for each thread (a tape always has them)"},
    {"separate-cpu", 0, NULL, option_flag, AT(count.by_cpu),
     "a total for each CPU (a tape always has them)"},

    {.help = "Events of this host:"},
    {"list-events", 0, NULL, option_flag, AT(query.list),
     "list them; with words, those that match, in detail"},
    {"check-events", 0, NULL, option_flag, AT(query.check),
     "show how the given events are encoded"},
    {"cpu-type", 0, "NAME", option_string, AT(query.other_cpu),
     "answer for another CPU, such as skl"},

    {.help = "Messages:"},
    {"quiet", 'q', NULL, option_flag, AT(console.quiet), "print only warnings and errors"},
    {"verbose", 'V', "[LEVELS]", set_verbose, AT(console.verbose),
     "print details; operf's levels are accepted", is_levels},

    /* Spellings of operf, ocount, ophelp and perf. */
    {"process-list", 0, "N[,N...]", set_pids, AT(target.pids)},
    {"output-file", 'f', "FILE", option_string, AT(output.path)},
    {"time-interval", 'i', "MS[:N]", count_option_time_interval, AT(count)},
    {"brief-format", 'b', NULL, count_option_brief, AT(count)},
    {"get-cpu-type", 0, NULL, option_flag, AT(query.cpu_type)},
    {"get-default-event", 0, NULL, option_flag, AT(query.default_event)},
    {"unit-mask", 0, NULL, option_flag, AT(query.list)},
    {"extra-mask", 'E', NULL, option_flag, AT(query.check)},
    {"symbolic-unit-mask", 'U', NULL, option_flag, AT(query.check)},
    {"xml", 'X', NULL, refuse_xml},
    {"lazy-conversion", 'l', NULL, option_ignored},
    {"vmlinux", 0, "FILE", option_string, AT(vmlinux)},
    {"compression-level", 'z', "[N]", option_ignored},
    {"usage", 'h', NULL, print_help},
    {NULL, 'a', NULL, refuse_a},
    {NULL, 'c', NULL, refuse_c},
    {NULL, 'd', NULL, refuse_d},
    {NULL, 'k', NULL, refuse_k},
    {NULL, 't', NULL, refuse_t},
    {NULL, 'u', NULL, refuse_u},
    {NULL, 'v', NULL, refuse_v},
};

static const struct command_line command_line = {
    .tool = REC_NAME,
    .usage = "Usage: " REC_NAME " [OPTIONS] [--] COMMAND [ARG...]\n"
             "       " REC_NAME " [OPTIONS] --pid N[,N...] | --system-wide | --cgroup PATH\n"
             "\n"
             "Samples where programs spend their time, and writes a tape for " CONV_NAME ".\n"
             "After a target, a COMMAND only sets the duration. Ctrl-C stops cleanly.\n",
    .examples = "  " REC_NAME " ./program\n"
                "  " REC_NAME " --pid $(pgrep nginx) --duration 30s\n"
                "  " REC_NAME " -- make -j8\n"
                "  " REC_NAME " --system-wide -F 19 --rotate 10m --keep-files 144\n"
                "  ssh host sudo " REC_NAME " -s -o - --duration 10s | " CONV_NAME " -\n",
    .rows = rows,
    .row_count = COUNT_OF(rows),
    .ends_at_operand = true,
};

static bool print_help(void *field, const char *value UNUSED, struct error *err)
{
    return options_parse(&command_line, 2, (char *[]){REC_NAME, "--help", NULL}, field, NULL, err);
}

/* `--pid $(pgrep NAME)` gives several words, and options may follow them. */
static bool parse_words(struct settings *settings, int argc, char **argv, struct error *err)
{
    string_array *operands = &settings->target.command;

    while (options_parse(&command_line, argc, argv, settings, operands, err)) {
        int first = argc - (int)operands->count;

        if (!operands->count || !settings->target.pids.count || !is_pid_list(argv[first]) ||
            same_string(argv[first - 1], "--"))
            return true;
        if (!set_pids(&settings->target.pids, argv[first], err))
            return fail_usage(err, "'%s' is not a process id", argv[first]);
        /* The word stands in for the program's name, which is skipped. */
        argc -= first;
        argv += first;
        operands->count = 0;
    }
    return false;
}

static bool check_target(const struct settings *settings, struct error *err)
{
    const struct target_request *target = &settings->target;
    int count = (target->pids.count > 0) + target->system_wide + (target->cgroup != NULL);

    if (count > 1)
        return fail_usage(err, "give only one of --pid, --system-wide and --cgroup");
    if (!count && !target->command.count)
        return fail_usage(err, "give a command to record, or --pid, --system-wide or --cgroup");
    if (settings->sampling.method == METHOD_INHERIT && (target->system_wide || target->cgroup))
        return fail_usage(err, "--method inherit works only for a command or --pid");
    return true;
}

static bool check_combinations(const struct settings *settings, struct error *err)
{
    const struct sampling_request *sampling = &settings->sampling;

    if (sampling->stack_bytes && sampling->call_graph != CALL_GRAPH_AUTO &&
        sampling->call_graph != CALL_GRAPH_DWARF)
        return fail_usage(err, "--stack-size needs --call-graph auto or dwarf");
    if (sampling->events.frequency_hz && sampling->events.period)
        return fail_usage(err, "give only one of --frequency and --period");
    if (ends_with(or_empty(settings->output.path), ".html"))
        return fail_usage(err, REC_NAME " writes a tape, and %s is the name of a page",
                          settings->output.path) ||
               fail_advice(err,
                           "record with -o data.zst, and then run '" RPT_NAME
                           " --html -o %s data.zst'.",
                           settings->output.path);
    if (settings->bundle.jvm && settings->bundle.level == BUNDLE_LEVEL_NONE)
        return fail_usage(err, "%s puts its names in the bundle, so not with --bundle none",
                          settings->bundle.all_runtimes ? "--runtimes" : "--jvm");
    return true;
}

static bool check_counting(const struct settings *settings, struct error *err)
{
    const struct sampling_request *sampling = &settings->sampling;
    const struct output_settings *output = &settings->output;
    const struct {
        const char *name;
        bool given;
    } options[] = {
        {"--frequency", sampling->events.frequency_hz},
        {"--period", sampling->events.period},
        {"--call-graph", sampling->call_graph != CALL_GRAPH_AUTO},
        {"--stack-size", sampling->stack_bytes},
        {"--off-cpu", sampling->off_cpu},
        {"--method", sampling->method != METHOD_AUTO},
        {"--ring-size", sampling->ring_bytes},
        {"--bundle", settings->bundle.level != BUNDLE_LEVEL_SYMBOLS},
        {"--runtimes", settings->bundle.all_runtimes},
        {"--jvm", settings->bundle.jvm},
        {"--append", output->append},
        {"--label", settings->labels.count},
        {"--keep-last", output->keep_last_ns},
        {"--rotate", output->rotate_ns},
        {"--keep-files", output->keep_files},
        {"--max-size", output->max_bytes},
    };

    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].given)
            return fail_usage(err, "%s is for recording, and does not work with --count",
                              options[i].name);
    return true;
}

bool settings_parse(struct settings *settings, int argc, char **argv, struct error *err)
{
    *settings = (struct settings){
        .console.tool = REC_NAME,
        .sampling.call_graph = CALL_GRAPH_AUTO,
        .bundle.level = BUNDLE_LEVEL_SYMBOLS,
    };
    if (!parse_words(settings, argc, argv, err) || !count_request_check(&settings->count, err))
        return false;
    for (int i = 0; i < argc - (int)settings->target.command.count; i++)
        array_push(&settings->arguments, argv[i]);
    target_request_words(&settings->target, &settings->arguments);
    settings->count.output = settings->output.path;
    settings->count.duration_ns = settings->duration_ns;
    if (event_query_is_asked(&settings->query))
        return true;
    if (settings->count.wanted)
        return check_counting(settings, err);
    return check_target(settings, err) && check_combinations(settings, err);
}

void settings_free(struct settings *settings)
{
    array_free(&settings->target.pids);
    array_free(&settings->target.command);
    array_free(&settings->sampling.events.lists);
    count_request_free(&settings->count);
    array_free(&settings->labels);
    array_free(&settings->arguments);
}
