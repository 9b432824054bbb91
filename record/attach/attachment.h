/* Opens events on a target, by either method. It knows nothing of rings. */
#pragma once

#include "record/events/events.h"
#include "record/target/target.h"

struct attach_event {
    /* The attachment sets `inherit`, `disabled` and `enable_on_exec`. */
    struct perf_event_attr attr;
    const struct event *source; /* what the user named; NULL for the recorder's own */
};

typedef ARRAY(struct attach_event) attach_event_array;

struct descriptor {
    int fd;
    uint32_t event; /* its index */
    uint32_t cpu;
    bool connected; /* to a ring; for the caller to set */
};

/* A zeroed attachment is empty. */
struct attachment {
    ARRAY(struct descriptor) descriptors;
    size_t refused_descendants;
    bool outrun; /* some thread ended between being listed and being opened */
};

/*
 * Adds descriptors for `events` on `cpus`. They are enabled, but wait for the exec of a command
 * that is held, under ATTACH_INHERIT. That method covers some threads twice, and under ATTACH_CPU a
 * target of processes is not singled out.
 */
bool attachment_add(struct attachment *attachment, const struct target *target,
                    enum attach_method method, const attach_event_array *events,
                    const u32_array *cpus, struct error *err);
void attachment_close(struct attachment *attachment);
