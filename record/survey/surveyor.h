/*
 * The thread that reads /proc, where a read can block for as long as a process's memory does. It
 * takes snapshots, looks at newcomers, and keeps the target's CPU time. No call waits for it.
 */
#pragma once

#include "record/survey/newcomers.h"
#include "record/target/target.h"

struct surveyor;

struct survey_settings {
    bool with_build_ids;
    uint64_t window_ns; /* the shortest span whose CPU time matters, if not the whole run; or 0 */
};

/* CPU time counts from this call. `members` are those of a target of processes. */
struct surveyor *surveyor_start(const struct target *target, const process_stat_array *members,
                                struct survey_settings settings, struct error *err);
/* A thread that is still reading is left to clean up after itself. */
void surveyor_free(struct surveyor *surveyor);

/* An eventfd, for the caller to clear: surveyor_take() has something that should not wait. */
int surveyor_event_fd(const struct surveyor *surveyor);

/* Empties `newcomers`. */
void surveyor_look_at(struct surveyor *surveyor, newcomer_array *newcomers);

enum snapshot_cause {
    SNAPSHOT_DUE,
    SNAPSHOT_AFTER_GAP, /* looks for unannounced descendants, and rests between repeats */
    SNAPSHOT_LAST,      /* CPU time stops counting */
};

/* Returns a number that `snapshots_done` reaches once a snapshot begun after now is whole. */
uint64_t surveyor_ask_for_snapshot(struct surveyor *surveyor, enum snapshot_cause cause);

struct survey_status {
    uint64_t snapshots_done;
    bool has_cpu_time;
    bool cpu_time_is_final;
    struct cpu_time cpu_time;
    uint32_t hidden_pid; /* a process whose mappings the recorder may not read, or 0 */
};

/* Moves what has been read since the last call to the end of `entries`. */
struct survey_status surveyor_take(struct surveyor *surveyor, struct tape_snapshot *entries);
