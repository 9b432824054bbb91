/*
 * Samples of the waits that have not ended. Reading a thread's stack can block for as long as its
 * memory does, so they are made on a thread of their own, and the pump takes them when they are
 * done.
 */
#pragma once

#include "record/pump/pump.h"
#include "record/waits/tracer.h"

struct open_waits;

/*
 * `event` gives their layout. With a `tracer` of NULL, they only say where threads sleep: see
 * sleepers.h. No argument is used after the call.
 */
struct open_waits *open_waits_start(const struct wait_tracer *tracer, const struct target *target,
                                    const struct tape_event *event) NEVER_NULL;
void open_waits_free(struct open_waits *waits);

/*
 * Hands the samples to the pump, and says whether all are there now. It never waits. If `is_late`,
 * it gives up on the stacks that are not read yet, and those waits have only the kernel's frames.
 */
bool open_waits_deliver(struct open_waits *waits, struct pump *pump, bool is_late);
