#include "record/events/pmu.h"

#include "format/support/text.h"
#include "record/events/spec.h"
#include "record/host/host.h"

#define DEVICES "/sys/bus/event_source/devices"

static bool load_cpus(const struct event_host *host, struct pmu *pmu, const char *file)
{
    char *list = event_host_read(host, DEVICES "/%s/%s", pmu->name, file);
    bool found = list && cpu_list_parse(list, &pmu->cpus);

    free(list);
    return found;
}

pmu_array pmus_load(const struct event_host *host)
{
    string_array names = event_host_list(host, DEVICES);
    pmu_array pmus = {0};

    array_each (name, &names) {
        char *type = event_host_read(host, DEVICES "/%s/type", *name);

        if (!type)
            continue;

        struct pmu *pmu = array_add(&pmus);

        pmu->name = string_copy(*name);
        pmu->type = (uint32_t)strtoul(type, NULL, 10);
        pmu->core = load_cpus(host, pmu, "cpus") || same_string(*name, "cpu");
        pmu->uncore = !pmu->core && load_cpus(host, pmu, "cpumask");
        free(type);
    }
    string_array_free(&names);
    return pmus;
}

void pmus_free(pmu_array *pmus)
{
    array_each (pmu, pmus) {
        free(pmu->name);
        array_free(&pmu->cpus);
    }
    array_free(pmus);
}

bool pmu_answers_to(const struct pmu *pmu, const char *name)
{
    if (same_string(pmu->name, name) || (pmu->core && same_string(name, "cpu")))
        return true;
    if (!starts_with(pmu->name, name))
        return false;

    const char *rest = pmu->name + strlen(name);

    return rest[0] == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")];
}

/* Files such as NAME.unit describe an event, and are none. */
static bool is_event_name(const char *name)
{
    return *name && !strpbrk(name, "./");
}

static char *event_terms(const struct event_host *host, const struct pmu *pmu, const char *name)
{
    return is_event_name(name) ? event_host_read(host, DEVICES "/%s/events/%s", pmu->name, name)
                               : NULL;
}

bool pmu_has_event(const struct event_host *host, const struct pmu *pmu, const char *name)
{
    char *terms = event_terms(host, pmu, name);
    bool found = terms != NULL;

    free(terms);
    return found;
}

void pmu_confine(const struct pmu *pmu, struct event *event)
{
    event->whole_cpus_only = pmu->uncore;
    array_each (cpu, &pmu->cpus)
        array_push(&event->cpus, *cpu);
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    if (same_string(name, "config"))
        return &attr->config;
    if (same_string(name, "config1"))
        return &attr->config1;
    return same_string(name, "config2") ? &attr->config2 : NULL;
}

/* Deals the bits of `value` out to the places that `format` names, such as "config:0-7,32-35". */
static bool place_bits(char *format, uint64_t value, struct perf_event_attr *attr,
                       struct error *err)
{
    __u64 *word = config_word(attr, strsep(&format, ":"));
    u32_array bits = {0};
    bool known = word && format && cpu_list_parse(format, &bits) && *array_last(&bits) < 64;
    size_t width = bits.count;

    for (size_t i = 0; known && i < width; i++, value >>= 1)
        *word = (*word & ~(UINT64_C(1) << bits.items[i])) | (value & 1) << bits.items[i];
    array_free(&bits);
    if (!known)
        return fail(err, "the kernel describes it in a way that is not supported");
    return !value || fail_usage(err, "the value does not fit in %zu bits", width);
}

static bool fail_unknown_field(const struct event_host *host, const struct pmu *pmu,
                               const char *field, struct error *err)
{
    string_array fields = event_host_list(host, DEVICES "/%s/format", pmu->name);
    struct buffer list = {0};

    array_each (name, &fields)
        buffer_printf(&list, "%s, ", *name);
    error_set(err, 0, true, "%s has no term or event '%s'", pmu->name, field);
    error_advise(err, "its terms are %sconfig, config1, config2, period, freq and name.",
                 buffer_string(&list));
    buffer_free(&list);
    string_array_free(&fields);
    return false;
}

static bool set_field(const struct event_host *host, const struct pmu *pmu, const char *field,
                      uint64_t value, struct perf_event_attr *attr, struct error *err)
{
    __u64 *word = config_word(attr, field);

    if (word) {
        *word = value;
        return true;
    }

    char *format = event_host_read(host, DEVICES "/%s/format/%s", pmu->name, field);
    bool ok = format ? place_bits(format, value, attr, err) || fail_context(err, "%s", field)
                     : fail_unknown_field(host, pmu, field, err);

    free(format);
    return ok;
}

static bool apply_field(const struct event_host *host, const struct pmu *pmu, const char *term,
                        struct perf_event_attr *attr, struct error *err)
{
    char *field = string_copy_n(term, strcspn(term, "="));
    const char *equals = strchr(term, '=');
    uint64_t value = 1;
    bool ok;

    if (equals && !event_number_parse(equals + 1, &value))
        ok = fail_usage(err, "%s needs a number", field);
    else
        ok = set_field(host, pmu, field, value, attr, err);
    free(field);
    return ok;
}

static void load_unit(const struct event_host *host, const struct pmu *pmu, const char *name,
                      struct event *event)
{
    char *scale = event_host_read(host, DEVICES "/%s/events/%s.scale", pmu->name, name);

    free(event->unit);
    event->unit = event_host_read(host, DEVICES "/%s/events/%s.unit", pmu->name, name);
    event->scale = scale ? strtod(scale, NULL) : 0;
    free(scale);
}

bool pmu_apply_term(const struct event_host *host, const struct pmu *pmu, const char *term,
                    struct event *event, struct error *err)
{
    char *terms = event_terms(host, pmu, term), *rest = terms;
    bool ok = true;

    if (!terms)
        return apply_field(host, pmu, term, &event->attr, err);
    /* A value of ? is left for the user to give. */
    for (const char *inner; ok && (inner = strsep(&rest, ","));)
        ok = ends_with(inner, "=?") || apply_field(host, pmu, inner, &event->attr, err);
    load_unit(host, pmu, term, event);
    free(terms);
    return ok;
}

void pmu_events_describe(const struct event_host *host, event_catalog *catalog)
{
    pmu_array pmus = pmus_load(host);

    array_each (pmu, &pmus) {
        string_array names = event_host_list(host, DEVICES "/%s/events", pmu->name);

        array_each (name, &names) {
            char *terms = event_terms(host, pmu, *name);

            if (terms)
                catalog_add(catalog, FAMILY_PMU, string_printf("%s/%s/", pmu->name, *name), terms);
        }
        string_array_free(&names);
    }
    pmus_free(&pmus);
}
