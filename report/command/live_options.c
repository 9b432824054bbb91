#include "report/command/live_options.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/command/settings.h"

#define DEFAULT_REFRESH_NS NS_PER_S
#define LEAST_REFRESH_NS (100 * NS_PER_MS)
#define DEFAULT_WINDOW_NS (10 * NS_PER_S)
#define DEFAULT_KEEP_NS (60 * NS_PER_S)
/* Each is an argument of conv's, and a descriptor. */
enum { MAX_WINDOW_FILES = 600, MAX_KEPT_FILES = 3600 };

static bool for_rec(void *field UNUSED, const char *value UNUSED, struct error *err UNUSED)
{
    return true;
}

#define AT(member) offsetof(struct live_settings, member)

static const struct option_row rows[] = {
    {.help = "Watching a COMMAND, or a --pid or --cgroup that runs already:"},
    {"live", 0, NULL, option_flag, AT(wanted), "browse its last seconds, as it runs"},
    {"system-wide", 0, NULL, for_rec, 0, "watch every process"},
    {"window", 0, "TIME", option_duration, AT(options.window_ns), "how much to show (default 10s)"},
    {"refresh", 0, "TIME", option_duration, AT(options.refresh_ns), "how often (default 1s)"},
    {"keep-last", 0, "TIME", option_duration, AT(options.keep_ns),
     "how much the key w saves as a tape (default 1m)"},
    {"runtimes", 0, NULL, for_rec, 0, "as for " REC_NAME ": Java, Python, Node.js and .NET"},
    {"jvm", 0, NULL, for_rec, 0, "as for " REC_NAME ": JVMs alone"},
    {"off-cpu", 0, NULL, for_rec, 0, "as for " REC_NAME ": waiting too"},
    {"events", 0, "LIST", for_rec, 0, "as for " REC_NAME ": what to sample"},
    {"frequency", 'F', "HZ", for_rec, 0, "as for " REC_NAME ": samples a second"},
    {"call-graph", 0, "auto|none|fp|dwarf", for_rec, 0, "as for " REC_NAME ": how to get stacks"},
    {"period", 0, "N", for_rec},
    {"stack-size", 0, "SIZE", for_rec},
    {"method", 0, "auto|cpu|inherit", for_rec},
    {"ring-size", 0, "SIZE", for_rec},
    {"bundle", 0, "none|symbols|full", for_rec},
    {"arguments", 0, NULL, for_rec},
    {"duration", 0, "TIME", for_rec},
};

const struct option_group live_option_group = {rows, COUNT_OF(rows)};

bool asks_for_live(int argc, char **argv)
{
    for (int i = 1; i < argc && !same_string(argv[i], "--"); i++)
        if (same_string(argv[i], "--live"))
            return true;
    return false;
}

static const struct option_row *row_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (same_string(or_empty(rows[i].name), name))
            return &rows[i];
    return NULL;
}

/* The option that names the target, or "" for a command. Beside that, --pid and --cgroup filter. */
static const char *target_option(const struct given *given)
{
    static const char *const names[] = {"system-wide", "pid", "cgroup"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (given_has(given, names[i]) && (!i || !given->operands.count))
            return names[i];
    return given->operands.count ? "" : NULL;
}

/* What the view or --event asks for is recorded without a further word. */
static void record_what_is_asked(struct settings *settings)
{
    const struct given *given = &settings->options.given;
    const char *event = settings->filter.event;
    bool is_of_waits = event && (same_string(event, "off-cpu") || same_string(event, "wall"));
    string_array *words = &settings->live.options.rec_options;

    if ((is_of_waits || given_has(given, "waits") || given_has(given, "wakers") ||
         given_has(given, "wait-kind")) &&
        !given_has(given, "off-cpu")) {
        array_push(words, string_copy("--off-cpu"));
        array_push(&settings->live.words, string_copy("--off-cpu"));
    }
    if (event && !is_of_waits && !given_has(given, "events"))
        array_push(words, string_printf("--events=%s", event));
}

static bool settle_times(struct live_options *options, struct error *err)
{
    options->refresh_ns = options->refresh_ns ?: DEFAULT_REFRESH_NS;
    options->window_ns = options->window_ns ?: DEFAULT_WINDOW_NS;
    options->keep_ns = options->keep_ns ?: DEFAULT_KEEP_NS;
    if (options->refresh_ns < LEAST_REFRESH_NS)
        return fail_usage(err, "--refresh must be at least %s",
                          format_duration(LEAST_REFRESH_NS).text);
    if (options->window_ns / options->refresh_ns > MAX_WINDOW_FILES ||
        options->keep_ns / options->refresh_ns > MAX_KEPT_FILES)
        return fail_usage(err, "--window may be %d times --refresh, and --keep-last %d times",
                          MAX_WINDOW_FILES, MAX_KEPT_FILES) ||
               fail_advice(err, "give a longer --refresh, or record with '" REC_NAME " --rotate'.");
    return true;
}

bool live_settings_finish(struct settings *settings, struct error *err)
{
    struct live_settings *live = &settings->live;
    const char *target = target_option(&settings->options.given);

    array_each (option, &settings->options.given.options) {
        const struct option_row *row = row_named(option->name);
        bool is_target = live->wanted && same_string(option->name, or_empty(target));

        if (row && !live->wanted)
            return fail_usage(err, "--%s works only with --live", option->name);
        if (!row && !is_target)
            continue;
        option->role = GIVEN_OUTPUT;
        array_push(&live->words, string_printf("--%s", option->name));
        if (option->value)
            array_push(&live->words, string_copy(option->value));
        if (is_target || row->set == for_rec)
            array_push(&live->options.rec_options,
                       string_printf("--%s%s%s", option->name, option->value ? "=" : "",
                                     or_empty(option->value)));
    }
    if (!live->wanted)
        return true;
    if (!target)
        return fail_usage(err, "--live needs something to watch") ||
               fail_advice(err, "give a command, --pid N, --cgroup PATH or --system-wide.");
    record_what_is_asked(settings);
    return settle_times(&live->options, err);
}

void live_settings_free(struct live_settings *live)
{
    string_array_free(&live->options.rec_options);
    string_array_free(&live->words);
}
