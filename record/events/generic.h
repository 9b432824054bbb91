/* Finds the generic events by perf's names and by OProfile's. */
#pragma once

#include "record/events/catalog.h"

/* Each sets `type` and `config`, or returns false if there is no such name. */
bool generic_event_find(const char *name, struct perf_event_attr *attr);
/* OProfile's commonest events, which need no table of the CPU's own. */
bool generic_event_find_oprofile(const char *name, struct perf_event_attr *attr);

void generic_events_describe(event_catalog *catalog);
