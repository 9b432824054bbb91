/* The CPU's own events, by the names in its manual. Without libpfm4 there are none. */
#pragma once

#include "record/events/catalog.h"

bool native_events_available(void);
/* Takes the tables of another CPU, such as "skl", for this one's. Call it before all the others. */
bool native_events_pretend(const char *cpu, struct error *err);

/*
 * Adds an event for each kind of core that knows `name`, and none if the name is unknown.
 * `attributes` are unit masks and libpfm4's modifiers, each after a colon. Fails if they are wrong.
 */
bool native_events_find(const char *name, const char *attributes, event_array *found,
                        struct error *err);

/* Such as "Intel Skylake", for the caller to free; or NULL. */
char *native_cpu_type(void);

void native_events_describe(event_catalog *catalog);
