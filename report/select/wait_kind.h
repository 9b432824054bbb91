/* What a thread waits for, as told by the kernel's functions on its stack or by its system call. */
#pragma once

#include "format/profile.h"

enum wait_kind {
    WAIT_OTHER,
    WAIT_LOCK,
    WAIT_DISK,
    WAIT_NETWORK,
    WAIT_PIPE,
    WAIT_SLEEP,
    WAIT_POLL,
    WAIT_CHILD,
    WAIT_FAULT,
    WAIT_CPU,
    WAIT_KIND_END,
};

/* Indexed by kind, and ended by NULL. */
extern const char *const wait_kind_names[WAIT_KIND_END + 1];

/* Whether a thread that mostly waits in this way is waiting for work: see idle_waits.h. */
enum wait_habit {
    HABIT_NEVER_IDLE,
    HABIT_READS,   /* from one pipe, socket or terminal */
    HABIT_REAPS,   /* a child */
    HABIT_SLEEPS,  /* for a set time */
    HABIT_PARKS,   /* on a condition variable or a semaphore */
    HABIT_POLLS,   /* with poll() or select(), as a library also does for one answer */
    HABIT_LISTENS, /* for whatever comes: events, connections or signals */
};

struct wait_cause {
    uint8_t kind;  /* enum wait_kind */
    uint8_t habit; /* enum wait_habit */
};

/* Each gives WAIT_OTHER and HABIT_NEVER_IDLE for what it does not know. */
struct wait_cause wait_cause_of_kernel_function(const char *name);
struct wait_cause wait_cause_of_syscall(uint32_t machine, uint64_t number);

static inline bool wait_cause_is_known(struct wait_cause cause)
{
    return cause.kind != WAIT_OTHER || cause.habit != HABIT_NEVER_IDLE;
}
