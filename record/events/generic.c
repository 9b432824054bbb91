#include "record/events/generic.h"

#include <strings.h>

#include "format/generic_event.h"
#include "format/support/text.h"

static const struct oprofile_name {
    const char *name, *meaning;
} oprofile_names[] = {
    {"CPU_CLK_UNHALTED", "cycles"},   {"CPU_CYCLES", "cycles"},
    {"INST_RETIRED", "instructions"}, {"RETIRED_INSTRUCTIONS", "instructions"},
    {"LLC_REFS", "cache-references"}, {"LLC_MISSES", "cache-misses"},
    {"BR_INST_RETIRED", "branches"},  {"BR_MISS_PRED_RETIRED", "branch-misses"},
    {"TIMER", "cpu-clock"},
};

bool generic_event_find(const char *name, struct perf_event_attr *attr)
{
    struct generic_event event;

    for (size_t i = 0; generic_event_at(i, &event); i++) {
        if (!strcasecmp(name, event.name) || (event.alias && !strcasecmp(name, event.alias))) {
            attr->type = event.type;
            attr->config = event.config;
            return true;
        }
    }
    return false;
}

bool generic_event_find_oprofile(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(oprofile_names); i++)
        if (!strcasecmp(name, oprofile_names[i].name))
            return generic_event_find(oprofile_names[i].meaning, attr);
    return false;
}

void generic_events_describe(event_catalog *catalog)
{
    static const enum event_family families[] = {[PERF_TYPE_HARDWARE] = FAMILY_HARDWARE,
                                                 [PERF_TYPE_SOFTWARE] = FAMILY_SOFTWARE,
                                                 [PERF_TYPE_HW_CACHE] = FAMILY_CACHE};
    struct generic_event event;

    for (size_t i = 0; generic_event_at(i, &event); i++)
        catalog_add(catalog, families[event.type], string_copy(event.name),
                    event.alias ? string_printf("%s (also %s)", event.description, event.alias)
                                : string_copy(or_empty(event.description)));
    for (size_t i = 0; i < COUNT_OF(oprofile_names); i++)
        catalog_add(catalog, FAMILY_OPROFILE, string_copy(oprofile_names[i].name),
                    string_printf("the same as %s", oprofile_names[i].meaning));
}
