/* What was counted in one stretch of time. */
#pragma once

#include "record/events/events.h"

/* What read() gives for a counter. */
struct counter_value {
    uint64_t count, enabled_ns, running_ns;
};

#define WHOLE_TARGET UINT32_MAX

/* One event, or all its twins, in one place. */
struct total {
    const struct event *event;
    uint32_t place; /* a thread id, a CPU, or WHOLE_TARGET */
    struct counter_value sum;
    /*
     * How many counters share each thread between them, by CPU or by kind of core. Each of those is
     * enabled all the time that the thread runs anywhere. 1 for counters on CPUs.
     */
    uint32_t sharers;
    bool has_run;
    bool lost_its_counter; /* a pinned event does not take turns: it stops for good */
};

typedef ARRAY(struct total) total_array;

/* The part of the time in which the event had a counter of the CPU; 0 if its count is unknown. */
double total_share_counted(const struct total *total);
/* The count, scaled up to all of the time. */
uint64_t total_estimate(const struct total *total);
