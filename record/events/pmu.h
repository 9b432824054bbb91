/* The PMUs that the kernel describes in /sys/bus/event_source/devices. */
#pragma once

#include "record/events/catalog.h"

struct pmu {
    char *name;
    uint32_t type;
    u32_array cpus; /* empty if it serves all */
    bool core;      /* it counts what a CPU executes */
    bool uncore;    /* it counts for a whole package or device, through the CPUs in `cpus` */
};

typedef ARRAY(struct pmu) pmu_array;

pmu_array pmus_load(const struct event_host *host);
void pmus_free(pmu_array *pmus);

/* Whether `name` means this PMU: uncore_imc means each uncore_imc_N, and cpu each kind of core. */
bool pmu_answers_to(const struct pmu *pmu, const char *name);
bool pmu_has_event(const struct event_host *host, const struct pmu *pmu, const char *name);

/* Makes `event` count on this PMU's CPUs only. */
void pmu_confine(const struct pmu *pmu, struct event *event);

/* Applies one of PMU/TERM,TERM/: FIELD=NUMBER, FIELD, or the name of one of its events. */
bool pmu_apply_term(const struct event_host *host, const struct pmu *pmu, const char *term,
                    struct event *event, struct error *err);

void pmu_events_describe(const struct event_host *host, event_catalog *catalog);
