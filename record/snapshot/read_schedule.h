/* Picks from the pump's records the processes to read from /proc, and when. It does no I/O. */
#pragma once

#include "format/kernel_record.h"

enum read_cause {
    READ_CHILD,    /* it was forked, and has lived for long enough */
    READ_EXEC,     /* just now. If it lives on, it comes again as a child that is old enough */
    READ_MOVED_IN, /* into the cgroup, so the tape lacks its mappings */
    READ_SAMPLED,  /* it ran lately, and may have moved code, of which the kernel says nothing */
};

struct due_read {
    uint32_t pid;
    uint64_t seen_ns; /* a process that started after this is another one */
    enum read_cause cause;
    bool outlived_tick; /* it held its pid for so long that a start time tells it from the next */
};

typedef ARRAY(struct due_read) due_reads;

struct read_schedule;

/* With `can_move_in`, a pid that no FORK or snapshot has announced is read too. */
struct read_schedule *read_schedule_new(bool can_move_in);
void read_schedule_free(struct read_schedule *schedule);

void read_schedule_see_record(struct read_schedule *schedule, const struct kernel_record *record,
                              const struct record_origin *origin);
void read_schedule_see_in_snapshot(struct read_schedule *schedule, uint32_t pid);

/*
 * After a round that began at `round_ns`, appends the reads that are due. Most children die young,
 * and are never read; `all` adds the young ones too.
 */
void read_schedule_take(struct read_schedule *schedule, uint64_t round_ns, bool all,
                        due_reads *out);
