#include "format/generic_event.h"

#include <stdio.h>

#include "format/support/memory.h"

/* Newer than the oldest headers that this builds with. */
enum { SOFTWARE_CGROUP_SWITCHES = 11 };

#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config

static const struct generic_event named_events[] = {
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

/* Indexed by perf_hw_cache_id and perf_hw_cache_op_id. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const cache_accesses[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

bool generic_event_at(size_t index, struct generic_event *event)
{
    if (index < COUNT_OF(named_events)) {
        *event = named_events[index];
        return true;
    }
    index -= COUNT_OF(named_events);

    size_t misses = index % 2, access = index / 2 % COUNT_OF(cache_accesses);
    size_t cache = index / 2 / COUNT_OF(cache_accesses);

    if (cache >= COUNT_OF(caches))
        return false;
    *event = (struct generic_event){
        .type = PERF_TYPE_HW_CACHE,
        .config = cache | access << 8 | misses << 16,
    };
    snprintf(event->name, sizeof event->name, "%s-%s", caches[cache],
             cache_accesses[access][misses]);
    return true;
}
