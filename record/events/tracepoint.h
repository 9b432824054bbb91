/* The kernel's tracepoints, from tracefs. */
#pragma once

#include "record/events/catalog.h"

/* Whether tracefs can be read; if not, `err` says why. */
bool tracepoints_readable(const struct event_host *host, struct error *err);

/* Adds an event, with its name, for each tracepoint that matches the two shell patterns. */
void tracepoints_find(const struct event_host *host, const char *subsystem, const char *name,
                      event_array *found);

/* The text that lays out the fields of an event from tracepoints_find(). The caller frees it. */
char *tracepoint_format(const struct event_host *host, const struct event *event) NEVER_NULL;

void tracepoints_describe(const struct event_host *host, event_catalog *catalog);
