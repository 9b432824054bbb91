/* The events that are open. */
#pragma once

#include "format/support/array.h"

struct descriptor {
    int fd;
    uint32_t event; /* its index */
    uint32_t cpu;
    bool connected; /* to a ring; for the caller to set */
};

typedef ARRAY(struct descriptor) descriptor_array;

/* What an event must ask for, to be read. */
#define READING_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* Of an event, with all that have inherited it. */
struct event_reading {
    uint64_t count;
    uint64_t enabled_ns; /* on a thread: while that ran on any CPU, not only on the event's */
    uint64_t running_ns; /* the part in which it had a counter */
    uint64_t lost;       /* 0 without PERF_FORMAT_LOST */
};

/* False, and all zeros, for a pinned event that the kernel could not give a counter. */
bool descriptor_read(const struct descriptor *descriptor, struct event_reading *reading);

/*
 * The part of the time in which an event had a counter. An event on a thread is opened on each of
 * `sharers` CPUs, and is enabled on all while it runs on one.
 */
double descriptors_share_running(const descriptor_array *descriptors, uint32_t event,
                                 size_t sharers);

/* Leaves the array empty. It is quick however many there are. */
void descriptors_close(descriptor_array *descriptors);
