/*
 * Tells the waits of a thread that has nothing to do from those that hold work up.
 *
 * A thread's home is the outermost place at which it spends much of its blocked time, unless that
 * is a lock, the disk or the like. Its waits there are idle if it listens for events, connections
 * or signals; if it shares that home with a pool of other threads; if the target seldom wakes it
 * from a condition variable or poll(); or if it only sleeps, wakes nobody, and is not alone in its
 * process.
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
    uint32_t waker;   /* a thread of the target, or 0 */
    bool was_served;  /* by anything but a timer or a thread's end */
    bool never_moved; /* it began before the recording, and outlasted it */
};

void idle_waits_see(struct idle_waits *idle, const struct blocked_time *time);
/* Once all has been seen. */
void idle_waits_judge(struct idle_waits *idle);
bool idle_waits_has(const struct idle_waits *idle, uint32_t thread, uint32_t place,
                    enum wait_habit habit);
void idle_waits_free(struct idle_waits *idle);
