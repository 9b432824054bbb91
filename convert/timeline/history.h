/* What happened to processes, in any order: the input of the timeline. */
#pragma once

#include "format/kernel_record.h"
#include "format/support/hash.h"

/* In the order in which they apply at equal times. */
enum happening_kind {
    HAPPENING_UNSEEN_FORK, /* known only from a reading's start time */
    HAPPENING_FORK,
    HAPPENING_EXEC,
    HAPPENING_RENAME,
    HAPPENING_MMAP,
    HAPPENING_EXIT,
};

struct happening {
    uint64_t time_ns;
    enum happening_kind kind;
    uint32_t pid, tid;
    uint32_t file; /* of a mapping: its row in `files` */
    union {
        struct {
            uint32_t parent_pid, parent_tid;
        };
        const char *name;
        struct {
            uint64_t start, size, file_offset;
        };
    };
};

/* The most memory that a distinct file takes with its image, beside its path. */
enum { HISTORY_FILE_BYTES = 1536 };

/* A zeroed history is empty. */
struct history {
    ARRAY(struct happening) happenings;
    ARRAY(struct tape_mapping) files; /* distinct, without their addresses */
    ARRAY(struct tape_mapping) kernel_mappings;
    ARRAY(struct tape_process) readings;
    ARRAY(struct tape_cgroup) cgroups;
    ARRAY(struct tape_gap) gaps;
    struct interner strings, file_keys;
    size_t timeline_limit_bytes; /* 0 for no limit */
};

/*
 * Takes note of a FORK, EXIT, COMM, MMAP, MMAP2 or CGROUP record, and ignores any other. Returns
 * false if the record is malformed.
 */
bool history_add_record(struct history *history, const struct kernel_record *record,
                        uint64_t time_ns);
/* Takes what the snapshot holds, and leaves it empty. */
void history_add_snapshot(struct history *history, struct tape_snapshot *snapshot);
void history_add_gap(struct history *history, uint64_t from_ns, uint64_t to_ns);
/* The row in `files` for the file of `mapping`. */
uint32_t history_file(struct history *history, const struct tape_mapping *mapping);

/* Puts all in an order that does not depend on the order of arrival, and drops repeats. */
void history_sort(struct history *history);

void history_free(struct history *history);

/* Sorts gaps and joins those that touch. Returns how many are left. */
size_t gaps_merge(struct tape_gap *gaps, size_t count);
/* The first of merged `gaps` that touches the given time, or NULL. */
const struct tape_gap *gap_within(const struct tape_gap *gaps, size_t count, uint64_t from_ns,
                                  uint64_t to_ns);
