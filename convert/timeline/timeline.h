/* Which process and thread a pid and a tid meant, at any time of the recording. */
#pragma once

#include "convert/timeline/spaces.h"

/* One program in one process: from a fork or an exec to the next for its pid. */
struct process {
    uint32_t pid;
    uint32_t forked_from; /* a pid; 0 if it began with an exec, or before the recording */
    uint32_t space;
    uint64_t from_ns, until_ns;
    uint64_t born_ns;   /* the fork; an exec keeps it */
    uint64_t loaded_ns; /* until then it was in exec, with the last program's registers; or 0 */
    const char *name;   /* NULL if unknown, like `command` and `cgroup` */
    const char *command;
    const char *cgroup;
    uint32_t inner_pid;
    bool kernel_thread;
    bool asked_for_frame_pointers; /* by an option that `command` may lack */
};

/* A thread under one name. */
struct thread_span {
    uint32_t pid, tid;
    uint32_t lifetime; /* its row in the timeline's lifetimes */
    uint64_t from_ns, until_ns;
    const char *name; /* NULL if unknown */
};

/* A thread from its fork or exec to its exit. */
struct lifetime {
    uint64_t from_ns, exit_ns; /* UINT64_MAX without an exit */
};

/* Immutable, so threads may share it. */
struct timeline {
    ARRAY(struct process) processes;   /* by pid and time */
    ARRAY(struct thread_span) threads; /* by pid, tid and time */
    ARRAY(struct lifetime) lifetimes;  /* from row 1 */
    struct spaces *spaces;
    const struct history *history;
    /*
     * If it would have passed the history's limit: it knows nothing from `cut_ns` on, as in a gap.
     */
    bool is_cut;
    uint64_t cut_ns;
};

/* Takes the happenings, in any order, out of `history`, which must outlive the timeline. */
struct timeline *timeline_build(struct history *history);
void timeline_free(struct timeline *timeline);

struct task {
    const struct process *process;    /* NULL if the timeline knows none */
    const struct thread_span *thread; /* likewise */
    struct era era;                   /* narrowed to the time in which the two above hold as well */
};

struct task timeline_task_at(const struct timeline *timeline, uint32_t pid, uint32_t tid,
                             uint64_t time_ns);

/* The path for a sample's cgroup id, or NULL. */
const char *timeline_cgroup(const struct timeline *timeline, uint64_t id);
