/* What the header of a report says of waits. */
#pragma once

#include <jansson.h>

#include "report/select/selection.h"

/* "lock 1.20 s, cpu 30 ms (12 ms throttled)", the longest first. Nothing if there are no waits. */
void put_wait_kinds(struct buffer *out, const struct selection *selection);
/* How much was left out as idle, and where those threads waited. */
void put_idle_waits(struct buffer *out, const struct selection *selection);

/* The nanoseconds of each kind, and the part of "cpu" that is "throttled". */
json_t *wait_kinds_json(const struct selection *selection);
