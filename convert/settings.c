#include "convert/settings.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/fingerprint.h"
#include "format/profile_file.h"
#include "format/support/options.h"
#include "format/support/parallel.h"
#include "format/support/text.h"
#include "format/support/units.h"

enum { MAX_JOBS = 1024 };

#define AT(member) offsetof(struct settings, member)

static bool set_for_history(void *field, const char *value, struct error *err)
{
    struct settings *settings = field;
    char *from = string_copy(value), *to = from;

    strsep(&to, ",");

    bool ok = parse_number(from, &settings->excerpt.from_ns, err) &&
              parse_number(or_empty(to), &settings->excerpt.to_ns, err);

    settings->conversion.without_summary = true;
    free(from);
    return ok;
}

static bool set_keep(void *field, const char *value, struct error *err)
{
    struct store_options *options = field;
    const uint64_t day_ns = DAY_MINUTES * MINUTE_NS;
    uint64_t keep_ns = 0;

    /* A bare 30 would be seconds, and drop nearly all. */
    if (!same_string(value, "forever") &&
        (!parse_duration(value, &keep_ns, err) || keep_ns < day_ns ||
         !value[strspn(value, "0123456789.")]))
        return fail(err, "'%s' is not 'forever', or a time of a day or more, such as 30d", value);
    options->sets_keep = true;
    options->keep_days = (uint32_t)((keep_ns + day_ns - 1) / day_ns);
    return true;
}

static bool set_cluster(void *field, const char *value, struct error *err)
{
    *(const char **)field = value;
    return clickhouse_is_plain_name(value) ||
           fail(err, "a cluster's name may have only letters, digits, _ and -");
}

static const struct option_row rows[] = {
    {.help = "Files:"},
    {"output", 'o', "FILE", option_string, AT(conversion.output),
     "the profile (default: the first input's name, ending in .profile)"},
    {"session-dir", 0, "DIR", option_string, AT(session_dir),
     "where the default input and output are (default: the current folder)"},
    {.help = "Where else to find binaries and debug files:"},
    {"sysroot", 0, "DIR", option_string, AT(conversion.search.sysroot),
     "a copy of the recording host's root folder"},
    {"symbol-path", 0, "DIR", option_strings, AT(conversion.search.symbol_paths),
     "a folder of binaries or debug files; may be repeated"},
    {"vmlinux", 0, "FILE", option_string, AT(conversion.search.vmlinux),
     "the recorded kernel, for its lines and code"},
    {.help = "Instead of converting:"},
    {"check", 0, NULL, option_flag, AT(check), "verify the files; exit 1 unless they are whole"},
    {"dump", 0, NULL, option_flag, AT(dump), "print their chunks and records as text"},
    {.help = "Loading into ClickHouse, instead of writing a profile:"},
    {"store", 0, "URL", option_string, AT(store.url),
     "load the files, or a folder's closed tapes, into http://HOST:8123/DATABASE"},
    {"keep", 0, "TIME", set_keep, AT(store),
     "have the store drop what is older, as in 30d (default: forever)"},
    {"cluster", 0, "NAME", set_cluster, AT(store.cluster),
     "make its tables on this cluster's shards"},
    {"store-timeout", 0, "TIME", option_duration, AT(store.timeout_ns),
     "give up on a query after this long (default: 2m)"},
    {.help = "Other options:"},
    {"strict", 0, NULL, option_flag, AT(conversion.strict), "fail on a damaged or unfinished tape"},
    {"jobs", 'j', "N", option_number, AT(jobs), "use N threads (default: all cores)"},
    {"quiet", 'q', NULL, option_flag, AT(console.quiet), "print only warnings and errors"},
    {"verbose", 'V', NULL, option_flag, AT(console.verbose), "print details too"},
    {"symbols-only", 0, NULL, option_flag, AT(conversion.search.symbols_only), NULL},
    {"for-report", 0, NULL, option_flag, AT(conversion.for_report), NULL},
    {"for-history", 0, "FROM_NS,TO_NS", set_for_history, 0, NULL},
};

static const struct command_line command_line = {
    CONV_NAME,
    "Usage: " CONV_NAME " [OPTIONS] [FILE...]\n"
    "\n"
    "Turns tapes or perf.data files into one profile: rebuilds processes and mappings,\n"
    "unwinds stacks and names the code. FILE is data.zst by default, and - is standard\n"
    "input. debuginfod is asked only if DEBUGINFOD_URLS is set.\n",
    "  " CONV_NAME "                             data.zst to data.profile\n"
    "  " CONV_NAME " -o day.profile web-*.zst    many rotated files to one profile\n"
    "  " CONV_NAME " --symbol-path build/debug   with debug files from a build\n"
    "  " CONV_NAME " --store http://db:8123/ringtape /var/lib/ringtape\n"
    "  ssh host sudo " REC_NAME " -s -o - sleep 30 | " CONV_NAME " -\n",
    rows,
    COUNT_OF(rows),
};

static char *own(struct settings *settings, char *text)
{
    array_push(&settings->own_strings, text);
    return text;
}

static char *default_output(const struct settings *settings)
{
    char *file = profile_name_for(settings->inputs.items[0]);
    char *path = session_path(settings->session_dir, file);

    free(file);
    return path;
}

static bool check_exists(const char *option, const char *path, struct error *err)
{
    return !path || access(path, R_OK) == 0 || fail_errno(err, errno, "%s %s", option, path);
}

static bool check_search(const struct image_search *search, struct error *err)
{
    return check_exists("--sysroot", search->sysroot, err) &&
           check_exists("--vmlinux", search->vmlinux, err);
}

static bool check_output(const struct settings *settings, struct error *err)
{
    const char *output = settings->conversion.output;
    struct stat out, in;

    if (settings->check || settings->dump || settings->store.url)
        return true;
    if (same_string(output, "-") && isatty(STDOUT_FILENO))
        return fail_usage(err,
                          "a profile is no text; give -o a file, or pipe it to " RPT_NAME " -");
    array_each (input, &settings->inputs) {
        if (stat(output, &out) == 0 && S_ISREG(out.st_mode) && stat(*input, &in) == 0 &&
            in.st_dev == out.st_dev && in.st_ino == out.st_ino && !ends_with(*input, ".profile"))
            return fail_usage(err, "%s is both an input and the output", output);
    }
    return true;
}

static bool check_store(const struct settings *settings, struct error *err)
{
    const struct store_options *store = &settings->store;

    if (!store->url && (store->sets_keep || store->cluster || store->timeout_ns))
        return fail_usage(err, "--keep, --cluster and --store-timeout need --store URL");
    return !store->url || !(settings->check || settings->dump || settings->conversion.output) ||
           fail_usage(err, "--store takes no --output, --check or --dump");
}

bool settings_parse(struct settings *settings, int argc, char **argv, struct error *err)
{
    struct conversion_options *conversion = &settings->conversion;
    const char *home = getenv("HOME");

    *settings = (struct settings){{CONV_NAME}};
    if (!options_parse(&command_line, argc, argv, settings, &settings->inputs, err))
        return false;
    if (settings->check && settings->dump)
        return fail_usage(err, "give --check or --dump, not both");
    if (!check_store(settings, err))
        return false;
    /* With those options alone, the store is only set up. */
    if (!settings->inputs.count && !settings->store.sets_keep && !settings->store.cluster)
        array_push(&settings->inputs,
                   own(settings, session_path(settings->session_dir, "data.zst")));
    if (!conversion->output && !settings->store.url)
        conversion->output = own(settings, default_output(settings));
    conversion->fingerprint = settings->store.url ? 0 : fingerprint_of_files(&settings->inputs);
    conversion->search.build_id_cache = getenv("PERF_BUILDID_DIR");
    if (home && !conversion->search.build_id_cache)
        conversion->search.build_id_cache = own(settings, string_printf("%s/.debug", home));
    conversion->jobs = MIN(settings->jobs ?: usable_cores(), MAX_JOBS);
    conversion->search.jobs = conversion->jobs;
    return check_search(&conversion->search, err) && check_output(settings, err) &&
           (settings->check || settings->dump ||
            cache_open(&conversion->search.cache, &settings->console, err));
}

void settings_free(struct settings *settings)
{
    cache_close(settings->conversion.search.cache);
    array_free(&settings->inputs);
    array_free(&settings->conversion.search.symbol_paths);
    string_array_free(&settings->own_strings);
}
