/* The syntax of -e, in perf's forms and OProfile's. Nothing here looks a name up. */
#pragma once

#include "record/events/events.h"

struct event_spec {
    char *name;         /* of an event, a PMU, or a tracepoint's subsystem; or UPROBE_PREFIX */
    string_array words; /* after colons: unit masks, the tracepoint, or a binary and its function */
    string_array terms; /* between slashes, but for period=, freq= and name= */
    bool has_slashes;
    char *modifiers; /* perf's letters */
    char *label;     /* what to call it: as it was typed, but without OProfile's numbers */
    uint64_t period, frequency_hz;
};

/* Adds the events of a list to `texts`. A group in braces gives its members. */
bool event_list_split(const char *list, string_array *texts, struct error *err);

/* `counting` picks ocount's form over operf's. `spec` starts zeroed, and always needs freeing. */
bool event_spec_parse(const char *text, bool counting, struct event_spec *spec, struct error *err);
void event_spec_free(struct event_spec *spec);

/* Sets the bits that the modifiers stand for, except for P, which depends on the host. */
void event_spec_apply_modifiers(const struct event_spec *spec, struct event *event);

/* Decimal, or hexadecimal after 0x. */
bool event_number_parse(const char *text, uint64_t *value);
