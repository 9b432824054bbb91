/* Picks from the pump's records the processes that are worth a look in /proc. It does no I/O. */
#pragma once

#include "format/kernel_record.h"

struct newcomer {
    uint32_t pid;
    uint64_t seen_ns;   /* a process that started after this is another one */
    bool did_exec;      /* just now. If it lives on, it comes again as a child that is old enough */
    bool moved_in;      /* into the cgroup, so the tape lacks its mappings */
    bool outlived_tick; /* it held its pid for so long that a start time tells it from the next */
};

typedef ARRAY(struct newcomer) newcomer_array;

struct newcomers;

/* With `can_move_in`, a pid that no FORK or snapshot has announced is a newcomer too. */
struct newcomers *newcomers_new(bool can_move_in);
void newcomers_free(struct newcomers *newcomers);

void newcomers_see_record(struct newcomers *newcomers, const struct kernel_record *record,
                          const struct record_origin *origin);
void newcomers_see_in_snapshot(struct newcomers *newcomers, uint32_t pid);

/*
 * After a round that began at `round_ns`, appends those that have moved in or done an exec, and the
 * children that are old enough: most die young, and are never looked at. `all` adds the young too.
 */
void newcomers_take(struct newcomers *newcomers, uint64_t round_ns, bool all, newcomer_array *out);
