/* The terms that choose what a tracepoint or a uprobe records: fields, field=NAME and weight=NAME.
 */
#pragma once

#include "record/events/spec.h"

/* Whether the spec has terms, and only those. */
bool fields_are_all_terms(const struct event_spec *spec);

/* Fills in the event's fields from `format`, the text of its tracepoint's file of that name. */
bool fields_of_tracepoint(const struct event_spec *spec, const char *format, struct event *event,
                          struct error *err);

/* Sets the event's `probe`, and the field of its argument, from a spec of the form UPROBE_FORM. */
bool fields_of_uprobe(const struct event_spec *spec, struct event *event, struct error *err);
