/*
 * Finds the counters that count threads a second time.
 *
 * A sweep over a process whose threads come and go opens counters on threads that have already
 * inherited some. So each counter also reports when its threads get a CPU. If two counters of one
 * event report the same thread, the later one covers nothing that the earlier does not.
 */
#pragma once

#include "record/attach/attachment.h"

struct overlap;

/* Makes a counter that is opened with `attr` report its threads. */
void overlap_prepare(struct perf_event_attr *attr);

/* The counters are inherited ones on `cpus`, in the order in which they were opened. */
struct overlap *overlap_new(struct attachment *counters, const u32_array *cpus, struct error *err);
void overlap_free(struct overlap *overlap);

/*
 * Closes the counters that have proved redundant. Call it every OVERLAP_CHECK_MS. The rings are
 * small and may overflow in between: a counter that counts much also reports often.
 */
void overlap_check(struct overlap *overlap);

enum { OVERLAP_CHECK_MS = 20 };
