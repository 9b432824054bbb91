/*
 * Tells the waits of a thread that has nothing to do from those that hold work up.
 *
 * A thread's home is the outermost place to which it returns, or at which it spends much of its
 * blocked time, unless that is a lock, the disk or the like. Only waits there can be idle, and
 * whether they are depends on the way of waiting: doc/waits.md has the table.
 */
#pragma once

#include "format/support/hash.h"
#include "report/select/wait_kind.h"

/* Zeroed, it has seen nothing. Threads and places are any numbers but 0. */
struct idle_waits {
    ARRAY(struct idle_place) places;
    ARRAY(struct idle_thread) threads;
    struct id_map place_by_key, thread_by_key;
};

struct blocked_time {
    uint32_t process, thread;
    uint32_t place, depth;
    enum wait_habit habit;
    uint64_t ns;
    uint32_t waker;    /* a thread of the target, or 0 */
    bool was_answered; /* and did not just time out, or go on */
    bool began_earlier, is_open;
};

void idle_waits_see(struct idle_waits *idle, const struct blocked_time *time);
/* Once all has been seen. */
void idle_waits_judge(struct idle_waits *idle);
bool idle_waits_has(const struct idle_waits *idle, uint32_t thread, uint32_t place,
                    enum wait_habit habit);
void idle_waits_free(struct idle_waits *idle);
