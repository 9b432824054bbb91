/* Who a sample belongs to, as far as the timeline knows. */
#pragma once

#include "convert/resolve/indexed_recording.h"

/* Its bytes are its identity, so it has no padding. */
struct sampled_thread {
    const struct indexed_recording *indexed;
    const struct process *process;  /* or NULL */
    const struct thread_span *span; /* or NULL */
    const char *cgroup;             /* or NULL */
    uint32_t pid, tid;
    uint64_t outside; /* 1 if pid 0 is a task of an outer pid namespace, and not the idle task */
};

static inline bool sampled_thread_is_idle(const struct sampled_thread *thread)
{
    return thread->pid == 0 && !thread->outside;
}
