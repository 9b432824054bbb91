#include "record/events/generic.h"

#include <strings.h>

#include "format/support/text.h"

/* Newer than the oldest headers that this builds with. */
enum { SOFTWARE_CGROUP_SWITCHES = 11 };

#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config

static const struct named_event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
    const char *description;
} named_events[] = {
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "time on a CPU, by each CPU's timer"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "time on a CPU, by each thread's timer"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "all page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for storage"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "a thread left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "a thread moved to another CPU"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that trapped"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulated"},
    {"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, SOFTWARE_CGROUP_SWITCHES,
     "switches to a thread of another cgroup"},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "core cycles"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "retired instructions"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "accesses to the last cache level"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "misses in the last cache level"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "retired branches"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "mispredicted branches"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus cycles"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles at the fixed reference rate"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "cycles that issued nothing"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "cycles that retired nothing"},
};

static const struct oprofile_name {
    const char *name, *meaning;
} oprofile_names[] = {
    {"CPU_CLK_UNHALTED", "cycles"},
    {"CPU_CYCLES", "cycles"},
    {"INST_RETIRED", "instructions"},
    {"RETIRED_INSTRUCTIONS", "instructions"},
    {"LLC_REFS", "cache-references"},
    {"LLC_MISSES", "cache-misses"},
    {"BR_INST_RETIRED", "branches"},
    {"BR_MISS_PRED_RETIRED", "branch-misses"},
    {"TIMER", "cpu-clock"},
};

/* Indexed by perf_hw_cache_id and perf_hw_cache_op_id. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const cache_accesses[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

enum { CACHE_EVENT_COUNT = COUNT_OF(caches) * COUNT_OF(cache_accesses) * 2 };

/* The name of the cache event at `index`, for the caller to free. */
static char *cache_event(size_t index, uint64_t *config)
{
    size_t misses = index % 2, access = index / 2 % COUNT_OF(cache_accesses);
    size_t cache = index / 2 / COUNT_OF(cache_accesses);

    *config = cache | access << 8 | misses << 16;
    return string_printf("%s-%s", caches[cache], cache_accesses[access][misses]);
}

bool generic_event_find(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        const struct named_event *event = &named_events[i];

        if (!strcasecmp(name, event->name) || (event->alias && !strcasecmp(name, event->alias))) {
            attr->type = event->type;
            attr->config = event->config;
            return true;
        }
    }
    for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
        uint64_t config;
        char *candidate = cache_event(i, &config);
        bool found = !strcasecmp(name, candidate);

        free(candidate);
        if (found) {
            attr->type = PERF_TYPE_HW_CACHE;
            attr->config = config;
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
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        const struct named_event *event = &named_events[i];

        catalog_add(catalog, event->type == PERF_TYPE_SOFTWARE ? FAMILY_SOFTWARE : FAMILY_HARDWARE,
                    string_copy(event->name),
                    event->alias ? string_printf("%s (also %s)", event->description, event->alias)
                                 : string_copy(event->description));
    }
    for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
        uint64_t config;

        catalog_add(catalog, FAMILY_CACHE, cache_event(i, &config), string_copy(""));
    }
    for (size_t i = 0; i < COUNT_OF(oprofile_names); i++)
        catalog_add(catalog, FAMILY_OPROFILE, string_copy(oprofile_names[i].name),
                    string_printf("the same as %s", oprofile_names[i].meaning));
}
