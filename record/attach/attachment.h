/* Opens events on a target, by either method. It knows nothing of rings. */
#pragma once

#include "record/attach/descriptors.h"
#include "record/events/events.h"
#include "record/target/target.h"

enum { MAX_TIMERS = 4 };

struct attach_event {
    /* The attachment sets `inherit`, `disabled` and `enable_on_exec`, and adds to `read_format`. */
    struct perf_event_attr attr;
    const struct event *source; /* what the user named; NULL for the recorder's own */
    /* Unless the first is 0, the event is opened once with each period that is not. */
    uint64_t timers_ns[MAX_TIMERS];
    bool is_never_opened; /* it only describes samples that the recorder makes */
    bool is_shallow; /* of the two events that a BPF program writes to, the one for small stacks */
};

typedef ARRAY(struct attach_event) attach_event_array;

/* A zeroed attachment is empty. */
struct attachment {
    descriptor_array descriptors;
    uint64_t began_ns;
    size_t refused_descendants;
    bool outrun;  /* some thread ended between being listed and being opened */
    bool escaped; /* to the last, threads were seen to run without the events */
};

/*
 * Adds descriptors for `events` on `cpus`. They are enabled, but wait for the exec of a command
 * that is held, under ATTACH_INHERIT. That method covers some threads twice, and under ATTACH_CPU a
 * target of processes is not singled out.
 */
bool attachment_add(struct attachment *attachment, const struct target *target,
                    enum attach_method method, const attach_event_array *events,
                    const u32_array *cpus, struct error *err);

/*
 * Fails if a stop signal waits. Call it between the steps of any work that is done for each thread:
 * on a busy host, that can take minutes. An attach that is quick is finished all the same.
 */
bool attachment_may_go_on(struct attachment *attachment, struct error *err);
