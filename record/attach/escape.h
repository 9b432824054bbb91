/*
 * Looks for threads that have escaped inherited events.
 *
 * An open can succeed on a thread that has just begun to start its successor, which then lacks the
 * event, and the kernel does not say so. But an event counts the time that its threads run. If the
 * target runs and one CPU's events count next to nothing, then they are not on the running threads.
 */
#pragma once

#include "record/attach/descriptors.h"
#include "record/target/proc.h"

enum escape_verdict {
    ESCAPE_NONE_SEEN,
    ESCAPE_SEEN,
    ESCAPE_UNKNOWN, /* a thread waited for a CPU all the time, perhaps with a child half born */
};

/* Watches `pids` for a few milliseconds. `probes` has one event for each open on one of them. */
enum escape_verdict escape_watch(const u32_array *pids, const descriptor_array *probes);
