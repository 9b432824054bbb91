/*
 * The thread that reads /proc, where a read can block for as long as a process's memory does. It
 * takes snapshots, reads single processes, and keeps the target's CPU time. No call waits for it.
 */
#pragma once

#include "record/snapshot/read_schedule.h"
#include "record/target/target.h"

struct snapshotter;

struct snapshot_settings {
    uint64_t window_ns; /* the shortest span whose CPU time matters, if not the whole run; or 0 */
};

/* CPU time counts from this call. `members` are those of a target of processes. */
struct snapshotter *snapshotter_start(const struct target *target,
                                      const process_stat_array *members,
                                      struct snapshot_settings settings, struct error *err);
/* A thread that is still reading is left to clean up after itself. */
void snapshotter_free(struct snapshotter *snapshotter);

/* An eventfd, for the caller to clear: snapshotter_take() has something that should not wait. */
int snapshotter_event_fd(const struct snapshotter *snapshotter);

/* Empties `reads`. */
void snapshotter_read(struct snapshotter *snapshotter, due_reads *reads);

enum snapshot_cause {
    SNAPSHOT_DUE,
    SNAPSHOT_AFTER_GAP, /* looks for unannounced descendants, and rests between repeats */
    SNAPSHOT_LAST,      /* CPU time stops counting */
};

/* Returns a number that `done` reaches once a snapshot begun after now is whole. */
uint64_t snapshotter_ask_for_snapshot(struct snapshotter *snapshotter, enum snapshot_cause cause);

struct snapshot_status {
    uint64_t done;
    bool has_cpu_time;
    bool cpu_time_is_final;
    struct cpu_time cpu_time;
    uint32_t hidden_pid; /* a process whose mappings the recorder may not read, or 0 */
};

/* Moves what has been read since the last call to the end of `entries`. */
struct snapshot_status snapshotter_take(struct snapshotter *snapshotter,
                                        struct tape_snapshot *entries);
