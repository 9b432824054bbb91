#include "record/events/query.h"

#include <errno.h>
#include <inttypes.h>

#include "format/support/text.h"
#include "record/events/native.h"
#include "record/events/pmu.h"
#include "record/events/tracepoint.h"

enum { NAME_COLUMNS = 28 };

static const char *const family_titles[FAMILY_COUNT] = {
    [FAMILY_SOFTWARE] = "Software events",    [FAMILY_HARDWARE] = "Hardware events",
    [FAMILY_CACHE] = "Cache events",          [FAMILY_OPROFILE] = "OProfile's names",
    [FAMILY_PMU] = "The kernel's PMU events", [FAMILY_NATIVE] = "The CPU's own events",
    [FAMILY_TRACEPOINT] = "Tracepoints",
};

struct listing {
    const struct event_host *host;
    const string_array *patterns;
    bool has_counters;
    FILE *out;
};

static void print_cpu_type(const struct event_host *host, FILE *out)
{
    char *model = event_host_cpu_model(host), *type = native_cpu_type();

    if (model && type)
        fprintf(out, "%s (%s)\n", model, type);
    else
        fprintf(out, "%s\n", model ? model : type ? type : "unknown");
    free(model);
    free(type);
}

static void print_kinds_of_core(const struct listing *listing)
{
    pmu_array pmus = pmus_load(listing->host);

    array_each (pmu, &pmus)
        if (pmu->core && pmu->cpus.count)
            fprintf(listing->out, "Kind of core: %s, on %zu CPUs\n", pmu->name, pmu->cpus.count);
    pmus_free(&pmus);
}

static void print_heading(const struct listing *listing)
{
    fputs("CPU type: ", listing->out);
    print_cpu_type(listing->host, listing->out);
    fprintf(listing->out, "Default event: " DEFAULT_EVENT " at %d Hz\n", DEFAULT_FREQUENCY_HZ);
    print_kinds_of_core(listing);
    if (!listing->has_counters)
        fputs("Hardware counters: none, so cycles fall back to cpu-clock\n", listing->out);
}

static bool matches(const struct catalog_entry *entry, const string_array *patterns)
{
    array_each (pattern, patterns)
        if (strcasestr(entry->name, *pattern))
            return true;
    return !patterns->count;
}

/* Whether the event can be used here, if only through the fall-back from cycles. */
static bool is_usable(const struct listing *listing, const struct catalog_entry *entry)
{
    if (entry->family == FAMILY_NATIVE)
        return listing->has_counters;
    if (entry->family == FAMILY_PMU || entry->family == FAMILY_TRACEPOINT)
        return true;

    char *name = entry->name;
    const struct event_request request = {{&name, 1}, .counting = true, .host = listing->host};
    struct event_set set = {0};
    struct error ignored;
    bool usable = event_set_resolve(&set, &request, &ignored);

    event_set_free(&set);
    return usable;
}

static void print_entry(const struct listing *listing, const struct catalog_entry *entry,
                        bool usable)
{
    bool has_more = *entry->description || !usable;

    fprintf(listing->out, "  %-*s%s%s%s\n", has_more ? NAME_COLUMNS : 0, entry->name,
            has_more ? " " : "", usable ? "" : "[not on this host] ", entry->description);
    if (listing->patterns->count)
        array_each (mask, &entry->unit_masks)
            fprintf(listing->out, "      :%s\n", *mask);
}

/* Returns how many it printed. A pattern also shows what the host lacks. */
static size_t print_family(const struct listing *listing, const event_catalog *catalog,
                           enum event_family family)
{
    size_t printed = 0;

    array_each (entry, catalog) {
        if (entry->family != family || !matches(entry, listing->patterns))
            continue;

        bool usable = is_usable(listing, entry);

        if (!usable && !listing->patterns->count)
            continue;
        if (!printed++)
            fprintf(listing->out, "\n%s:\n", family_titles[family]);
        print_entry(listing, entry, usable);
    }
    return printed;
}

static bool list_events(const struct event_host *host, const string_array *patterns, FILE *out,
                        struct error *err)
{
    const struct listing listing = {host, patterns, event_host_counts_cycles(host), out};
    event_catalog catalog = catalog_load(host);
    struct error why = {0};
    size_t printed = 0;

    print_heading(&listing);
    for (enum event_family family = 0; family < FAMILY_COUNT; family++)
        printed += print_family(&listing, &catalog, family);
    catalog_free(&catalog);
    if (!patterns->count && !*host->root && !tracepoints_readable(host, &why))
        fprintf(out, "\nTracepoints: %s; %s\n", why.cause, why.advice);
    return printed || !patterns->count || catalog_fail_unknown(host, patterns->items[0], err);
}

static void print_encoding(const struct event *event, FILE *out)
{
    const struct perf_event_attr *attr = &event->attr;
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        {"config1", attr->config1},
        {"config2", attr->config2},
        {attr->freq ? "freq" : "period", attr->sample_period},
        {"precise_ip", attr->precise_ip},
        {"exclude_user", attr->exclude_user},
        {"exclude_kernel", attr->exclude_kernel},
    };

    fprintf(out, "%s: type=%" PRIu32 " config=0x%" PRIx64, event->name, attr->type,
            (uint64_t)attr->config);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].value)
            fprintf(out, " %s=%" PRIu64, fields[i].name, fields[i].value);
    fputc('\n', out);
}

static bool check_events(struct event_request request, const string_array *words, FILE *out,
                         struct error *err)
{
    string_array lists = {0};
    struct event_set set = {0};

    array_each (list, &request.lists)
        array_push(&lists, *list);
    array_each (word, words)
        array_push(&lists, *word);
    request.lists = lists;

    bool ok = event_set_resolve(&set, &request, err);

    array_each (event, &set.events)
        print_encoding(event, out);
    array_each (note, &set.notes)
        fprintf(out, "note: %s\n", *note);
    event_set_free(&set);
    array_free(&lists);
    return ok;
}

static int open_anything(const struct perf_event_attr *attr UNUSED, int pid UNUSED, int cpu UNUSED)
{
    return 0;
}

bool event_query_answer(const struct event_query *query, const struct event_request *request,
                        const string_array *words, FILE *out, struct error *err)
{
    static const struct event_host elsewhere = {"/nonexistent", open_anything};
    struct event_request asked = *request;
    bool ok = true;

    if (query->other_cpu && !native_events_pretend(query->other_cpu, err))
        return false;
    asked.host = query->other_cpu ? &elsewhere : event_host_or_default(request->host);
    if (query->cpu_type)
        print_cpu_type(asked.host, out);
    else if (query->default_event)
        fputs(DEFAULT_EVENT "\n", out);
    else if (query->check)
        ok = check_events(asked, words, out, err);
    else
        ok = list_events(asked.host, words, out, err);
    return (fflush(out) == 0 || fail_errno(err, errno, "cannot write the answer")) && ok;
}
