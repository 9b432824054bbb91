#include "record/events/lookup.h"

#include <inttypes.h>

#include "format/generic_event.h"
#include "format/support/text.h"
#include "record/events/fields.h"
#include "record/events/generic.h"
#include "record/events/native.h"
#include "record/events/pmu.h"
#include "record/events/tracepoint.h"

struct lookup {
    const struct event_host *host;
    const struct event_spec *spec;
    pmu_array pmus;
    event_array *found;
};

/* Adds the events that the specification means, and none if it is not of the finder's kind. */
typedef bool event_finder(const struct lookup *lookup, struct error *err);

static bool is_hybrid(const pmu_array *pmus)
{
    size_t kinds = 0;

    array_each (pmu, pmus)
        kinds += pmu->core;
    return kinds > 1;
}

static void add_on_core(const struct lookup *lookup, const struct pmu *core,
                        const struct perf_event_attr *attr)
{
    struct event *event = array_add(lookup->found);

    event->attr = *attr;
    pmu_confine(core, event);
    if (attr->type == PERF_TYPE_RAW) {
        event->attr.type = core->type;
    } else if (is_hybrid(&lookup->pmus)) {
        event->attr.config |= (uint64_t)core->type << CONFIG_PMU_SHIFT;
        /* Older kernels choose the PMU by the CPU that the event is opened on. */
        if (event_host_probe(lookup->host, event) != 0)
            event->attr.config = attr->config;
    }
}

static void add_on_each_kind_of_core(const struct lookup *lookup, struct perf_event_attr *attr)
{
    attr->size = sizeof *attr;
    if (attr->type == PERF_TYPE_SOFTWARE || !is_hybrid(&lookup->pmus)) {
        array_add(lookup->found)->attr = *attr;
        return;
    }
    array_each (pmu, &lookup->pmus)
        if (pmu->core)
            add_on_core(lookup, pmu, attr);
}

static bool parse_raw(const char *name, struct perf_event_attr *attr)
{
    if (name[0] != 'r')
        return false;

    const char *digits = name + (starts_with(name, "r0x") ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");

    if (!length || length > 16 || digits[length])
        return false;
    attr->type = PERF_TYPE_RAW;
    attr->config = strtoull(digits, NULL, 16);
    return true;
}

static bool add_with_terms(const struct lookup *lookup, const struct pmu *pmu, struct error *err)
{
    const string_array *terms = &lookup->spec->terms;
    struct perf_event_attr attr = {.size = sizeof attr};

    if (pmu->core && terms->count == 1 && !pmu_has_event(lookup->host, pmu, terms->items[0]) &&
        (generic_event_find(terms->items[0], &attr) || parse_raw(terms->items[0], &attr))) {
        add_on_core(lookup, pmu, &attr);
        return true;
    }

    struct event *event = array_add(lookup->found);

    event->attr.type = pmu->type;
    pmu_confine(pmu, event);
    array_each (term, terms)
        if (!pmu_apply_term(lookup->host, pmu, *term, event, err))
            return false;
    return true;
}

static bool find_by_terms(const struct lookup *lookup, struct error *err)
{
    const struct event_spec *spec = lookup->spec;

    if (!spec->has_slashes || (spec->words.count == 1 && fields_are_all_terms(spec)))
        return true;
    array_each (pmu, &lookup->pmus)
        if (pmu_answers_to(pmu, spec->name) && !add_with_terms(lookup, pmu, err))
            return false;
    /* Without terms, the name may be an event's, as in cycles/period=1000/. */
    if (lookup->found->count || !spec->terms.count)
        return true;
    error_set(err, 0, false, "this host has no PMU named %s", spec->name);
    return fail_advice(err, "'" REC_NAME " --list-events' shows what it has; after the name of an "
                            "event, the terms are period, freq and name.");
}

static bool find_generic(const struct lookup *lookup, struct error *err)
{
    const struct event_spec *spec = lookup->spec;
    struct perf_event_attr attr = {0};

    if (generic_event_find(spec->name, &attr) || parse_raw(spec->name, &attr)) {
        if (spec->words.count)
            return fail_usage(err, "'%s' is no modifier, and %s has no unit masks",
                              spec->words.items[0], spec->name);
        add_on_each_kind_of_core(lookup, &attr);
    } else if (generic_event_find_oprofile(spec->name, &attr)) {
        /* Without counters no unit mask matters: it falls back or fails as its meaning does. */
        if (!spec->words.count || !event_host_counts_cycles(lookup->host))
            add_on_each_kind_of_core(lookup, &attr);
    }
    return true;
}

static bool find_uprobe(const struct lookup *lookup, struct error *err)
{
    if (!same_string(lookup->spec->name, UPROBE_PREFIX))
        return true;

    struct event *event = array_add(lookup->found);

    event->attr.type = PERF_TYPE_SOFTWARE;
    event->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
    return fields_of_uprobe(lookup->spec, event, err);
}

static bool find_tracepoint(const struct lookup *lookup, struct error *err)
{
    const struct event_spec *spec = lookup->spec;
    bool ok = true;

    if (spec->words.count == 1)
        tracepoints_find(lookup->host, spec->name, spec->words.items[0], lookup->found);
    for (size_t i = 0; ok && spec->terms.count && i < lookup->found->count; i++) {
        char *format = tracepoint_format(lookup->host, &lookup->found->items[i]);

        ok = fields_of_tracepoint(spec, format, &lookup->found->items[i], err);
        free(format);
    }
    return ok;
}

static bool find_in_any_pmu(const struct lookup *lookup, struct error *err)
{
    const struct event_spec *spec = lookup->spec;

    array_each (pmu, &lookup->pmus) {
        if (spec->words.count || !pmu_has_event(lookup->host, pmu, spec->name))
            continue;

        struct event *event = array_add(lookup->found);

        event->attr.type = pmu->type;
        pmu_confine(pmu, event);
        if (!pmu_apply_term(lookup->host, pmu, spec->name, event, err))
            return false;
    }
    return true;
}

static bool find_native(const struct lookup *lookup, struct error *err)
{
    struct buffer attributes = {0};
    uint64_t mask;

    array_each (word, &lookup->spec->words) {
        if (event_number_parse(*word, &mask))
            buffer_printf(&attributes, ":0x%" PRIx64, mask);
        else
            buffer_printf(&attributes, ":%s", *word);
    }

    bool ok =
        native_events_find(lookup->spec->name, buffer_string(&attributes), lookup->found, err);

    array_each (event, lookup->found)
        array_each (pmu, &lookup->pmus)
            if (pmu->type == event->attr.type)
                pmu_confine(pmu, event);
    buffer_free(&attributes);
    return ok;
}

static bool fail_not_found(const struct lookup *lookup, struct error *err)
{
    const struct event_spec *spec = lookup->spec;
    const char *word = spec->words.count == 1 ? spec->words.items[0] : "";
    bool like_tracepoint = *word && !strpbrk(spec->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

    if (!like_tracepoint)
        return catalog_fail_unknown(lookup->host, spec->name, err);
    if (!tracepoints_readable(lookup->host, err))
        return fail_context(err, "cannot look up the tracepoint %s:%s", spec->name, word);

    char *name = string_printf("%s:%s", spec->name, word);

    catalog_fail_unknown(lookup->host, name, err);
    free(name);
    return false;
}

bool event_look_up(const struct event_host *host, const struct event_spec *spec, event_array *found,
                   struct error *err)
{
    static event_finder *const finders[] = {find_uprobe,     find_by_terms,   find_generic,
                                            find_tracepoint, find_in_any_pmu, find_native};
    struct lookup lookup = {host, spec, .found = found};
    struct perf_event_attr attr;
    bool ok = true;

    /* A server has hundreds of PMUs, and the default event should not wait for them. */
    if (!generic_event_find(spec->name, &attr) || attr.type != PERF_TYPE_SOFTWARE)
        lookup.pmus = pmus_load(host);
    for (size_t i = 0; ok && !found->count && i < COUNT_OF(finders); i++)
        ok = finders[i](&lookup, err) || fail_context(err, "event %s", spec->label);
    ok = ok && (found->count || fail_not_found(&lookup, err));
    pmus_free(&lookup.pmus);
    return ok;
}
