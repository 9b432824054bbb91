/* The open counters of a target. Each event in each thread is counted once. */
#pragma once

#include "record/count/count.h"
#include "record/count/totals.h"

struct counters;

/* The arguments outlive the counters. What had to be changed is added to the set's notes. */
struct counters *counters_open(const struct count_request *request, const struct target *target,
                               struct event_set *set, struct error *err);
void counters_close(struct counters *counters);

/* Does what is needed between readings, and returns how soon to call it again. */
uint64_t counters_tend(struct counters *counters);

/* What was counted since the last reading, for each place and event. Lasts until the next. */
const total_array *counters_read(struct counters *counters);
