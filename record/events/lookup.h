/* From the name in an event's specification to the kernel's numbers for it. */
#pragma once

#include "record/events/event_host.h"
#include "record/events/spec.h"

/*
 * Fills `found`, which starts empty: with one event, with one for each kind of core or copy of a
 * PMU, or with each tracepoint that a pattern matches. Modifiers and rates are not applied.
 */
bool event_look_up(const struct event_host *host, const struct event_spec *spec, event_array *found,
                   struct error *err);
