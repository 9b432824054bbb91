/* The kernel's tracepoints, from tracefs. */
#pragma once

#include "record/events/catalog.h"

/* Whether tracefs can be read; if not, `err` says why. */
bool tracepoints_readable(const struct event_host *host, struct error *err);

/* Adds an event, with its name, for each tracepoint that matches the two shell patterns. */
void tracepoints_find(const struct event_host *host, const char *subsystem, const char *name,
                      event_array *found);

void tracepoints_describe(const struct event_host *host, event_catalog *catalog);
