/* The events that the kernel numbers alike on every CPU, under perf's names. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where the config of a hardware or cache event names its kind of core, since Linux 5.13. */
enum { CONFIG_PMU_SHIFT = 32 };

struct generic_event {
    char name[32];
    const char *alias; /* or NULL */
    uint32_t type;
    uint64_t config;
    const char *description; /* NULL for cache events, whose names say it all */
};

/* False past the last. */
bool generic_event_at(size_t index, struct generic_event *event);
