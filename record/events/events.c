#include "record/events/events.h"

#include <errno.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "record/events/lookup.h"

/* The kernel's timer events run no faster than this. */
#define MIN_TIMER_PERIOD_NS (10 * NS_PER_US)

static const char *const default_counts[] = {"task-clock", "context-switches", "cpu-migrations",
                                             "page-faults"};
static const char *const default_hardware_counts[] = {"cycles", "instructions", "branches",
                                                      "branch-misses"};

static void event_free(struct event *event)
{
    free(event->name);
    free(event->unit);
    array_free(&event->cpus);
    sample_fields_free(&event->fields);
    free(event->weight_field);
    free(event->probe.binary);
    free(event->probe.function);
}

static void event_array_free(event_array *events)
{
    array_each (event, events)
        event_free(event);
    array_free(events);
}

void event_set_free(struct event_set *set)
{
    event_array_free(&set->events);
    string_array_free(&set->notes);
}

bool event_exists_on_cpu(const struct event *event, uint32_t cpu)
{
    array_each (own, &event->cpus)
        if (*own == cpu)
            return true;
    return !event->cpus.count;
}

static bool fail_missing(const struct event_host *host, const struct event *event, int code,
                         struct error *err)
{
    const struct perf_event_attr *attr = &event->attr;
    bool needs_counters = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
                          attr->type == PERF_TYPE_RAW;

    if (needs_counters && !event_host_counts_cycles(host)) {
        error_set(
            err, 0, false,
            "cannot count %s: this host has no hardware counters, as in most virtual machines",
            event->name);
        return fail_advice(err, "use a software event such as " DEFAULT_EVENT "; '" REC_NAME
                                " --list-events' shows them.");
    }
    error_set(err, code == ENOENT ? 0 : code, false, "this host cannot %s %s",
              attr->sample_period ? "sample" : "count", event->name);
    if (attr->precise_ip)
        return fail_advice(err, "try it with the modifier P, the highest precision that works.");
    if (attr->sample_period && code != ENOENT)
        return fail_advice(err, "some events can only be counted: try --count.");
    return fail_advice(err, "'" REC_NAME " --list-events' shows what it has.");
}

bool event_fail_unsupported(const struct event *event, int code, struct error *err)
{
    return fail_missing(event_host_or_default(NULL), event, code, err);
}

static void set_rate(const struct event_spec *spec, const struct event_request *request,
                     struct perf_event_attr *attr)
{
    bool has_own = spec->period || spec->frequency_hz;
    uint64_t period = has_own ? spec->period : request->period;
    uint64_t frequency_hz = has_own ? spec->frequency_hz : request->frequency_hz;

    if ((!period && !frequency_hz && attr->type == PERF_TYPE_TRACEPOINT) ||
        (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT))
        period = 1;
    attr->freq = !period;
    if (period)
        attr->sample_period = period;
    else
        attr->sample_freq = frequency_hz ? frequency_hz : DEFAULT_FREQUENCY_HZ;
}

static void complete(const struct event_spec *spec, const struct event_request *request,
                     struct event *event)
{
    char *own_name = event->name;

    /* Each match of a pattern keeps its own name. */
    if (own_name && strpbrk(spec->label, "*?["))
        event->name =
            string_printf("%s%s%s", own_name, *spec->modifiers ? ":" : "", spec->modifiers);
    else
        event->name = string_copy(spec->label);
    free(own_name);
    event->attr.size = sizeof event->attr;
    event_spec_apply_modifiers(spec, event);
    if (!request->counting)
        set_rate(spec, request, &event->attr);
}

/* Returns 0, or the errno if the host lacks the event. */
static int probe(const struct event_request *request, const struct event_spec *spec,
                 struct event *event)
{
    const struct event_host *host = event_host_or_default(request->host);
    int code = event_host_probe(host, event);

    /* Before Linux 6.2, AMD's precise PMU takes no event on a thread. */
    if (code == EINVAL && !request->on_threads && event_host_has_on_cpus(host, event))
        return 0;
    /* Apple's cores, and precise events on some others, cannot count in guests. */
    if (code == EOPNOTSUPP && !strpbrk(spec->modifiers, "GH")) {
        event->attr.exclude_guest = true;
        code = event_host_probe(host, event);
        event->attr.exclude_guest = !code;
    }
    return code;
}

/* Settles what depends on the host. Returns as probe() does. */
static int fit_to_host(const struct event_request *request, const struct event_spec *spec,
                       struct event *event)
{
    struct perf_event_attr *attr = &event->attr;

    /* These exist wherever they have a name, and closing a tracepoint is slow. */
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return 0;
    if (strchr(spec->modifiers, 'P'))
        for (attr->precise_ip = MAX_PRECISION; attr->precise_ip; attr->precise_ip--)
            if (probe(request, spec, event) == 0)
                return 0;
    return probe(request, spec, event);
}

/* Whether these are cycles, and the host lacks them at any precision. */
static bool lacks_cycles(const struct event_host *host, const struct event *event)
{
    uint32_t config = (uint32_t)event->attr.config;
    struct event plain = *event;

    plain.attr.precise_ip = 0;
    return event->attr.type == PERF_TYPE_HARDWARE &&
           (config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES) &&
           event_host_probe(host, &plain) != 0;
}

/* Turns cycles into cpu-clock at a like rate, and returns the note that says so. */
static char *fall_back(const struct event_host *host, struct event *event)
{
    struct perf_event_attr *attr = &event->attr;
    struct buffer note = {0};

    buffer_printf(&note, "this host cannot count %s, so cpu-clock takes its place", event->name);
    if (attr->sample_period && !attr->freq) {
        double hz = (double)event_host_cpu_hz(host);
        double ns = (double)attr->sample_period / hz * (double)NS_PER_S;
        struct short_text cycles = format_count(attr->sample_period);

        attr->sample_period = (uint64_t)MIN(MAX(ns, (double)MIN_TIMER_PERIOD_NS), 1e18);
        buffer_printf(&note, ": a sample every %s for %s cycles at %.1f GHz",
                      format_duration(attr->sample_period).text, cycles.text, hz / 1e9);
    }
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    attr->precise_ip = 0;
    attr->exclude_guest = attr->exclude_host = false;
    array_free(&event->cpus);
    free(event->name);
    event->name = string_printf("cpu-clock%s", attr->exclude_kernel == attr->exclude_user ? ""
                                               : attr->exclude_kernel                     ? ":u"
                                                                                          : ":k");
    return buffer_take_string(&note);
}

static bool has_name(const event_array *events, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (same_string(events->items[i].name, name))
            return true;
    return false;
}

/* Moves `event` into the set, unless one of the first `earlier` there has its name. */
static void adopt(struct event_set *set, size_t earlier, struct event *event)
{
    if (has_name(&set->events, earlier, event->name)) {
        array_push(&set->notes,
                   string_printf("%s is asked for twice; the first holds", event->name));
        return;
    }
    array_push(&set->events, *event);
    *event = (struct event){0};
}

static bool add_found(struct event_set *set, const struct event_request *request,
                      const struct event_spec *spec, event_array *found, struct error *err)
{
    const struct event_host *host = event_host_or_default(request->host);
    size_t earlier = set->events.count, missing = 0;
    struct event *first = &found->items[0];
    int code = 0;

    if (request->counting && (first->probe.function || first->fields.count))
        return fail_usage(err, "--count takes no uprobe and no fields") ||
               fail_advice(err, "record %s instead; the report has its total.", spec->label);
    array_each (event, found) {
        complete(spec, request, event);

        int result = fit_to_host(request, spec, event);

        if (result) {
            code = result;
            missing++;
        } else {
            adopt(set, earlier, event);
        }
    }
    if (missing == found->count) {
        if (!lacks_cycles(host, first))
            return fail_missing(host, first, code, err);
        array_push(&set->notes, fall_back(host, first));
        adopt(set, earlier, first);
    } else if (missing) {
        array_push(&set->notes, string_printf("%s exists on only %zu of the %zu kinds of core",
                                              spec->label, found->count - missing, found->count));
    }
    return true;
}

static bool add_event(struct event_set *set, const struct event_request *request, const char *text,
                      struct error *err)
{
    struct event_spec spec = {0};
    event_array found = {0};
    bool ok = (event_spec_parse(text, request->counting, &spec, err) ||
               fail_context(err, "event %s", text)) &&
              event_look_up(event_host_or_default(request->host), &spec, &found, err) &&
              add_found(set, request, &spec, &found, err);

    event_array_free(&found);
    event_spec_free(&spec);
    return ok;
}

static bool add_defaults(struct event_set *set, const struct event_request *request,
                         struct error *err)
{
    struct error ignored;

    if (!request->counting)
        return add_event(set, request, DEFAULT_EVENT, err);
    for (size_t i = 0; i < COUNT_OF(default_counts); i++)
        if (!add_event(set, request, default_counts[i], err))
            return false;
    if (event_host_counts_cycles(event_host_or_default(request->host)))
        for (size_t i = 0; i < COUNT_OF(default_hardware_counts); i++)
            add_event(set, request, default_hardware_counts[i], &ignored);
    return true;
}

bool event_set_resolve(struct event_set *set, const struct event_request *request,
                       struct error *err)
{
    string_array texts = {0};
    bool ok = true;

    if (request->period && request->frequency_hz)
        return fail_usage(err, "--frequency and --period exclude each other");
    if (!request->lists.count)
        return add_defaults(set, request, err);
    array_each (list, &request->lists)
        ok = ok && event_list_split(*list, &texts, err);
    array_each (text, &texts)
        ok = ok && add_event(set, request, *text, err);
    string_array_free(&texts);
    return ok;
}
