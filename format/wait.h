/*
 * What a profile says of a wait besides its stack, length and state. These are the optional fields
 * of the off-CPU event, so all are 0 in a profile that lacks them. doc/profile-format.md lists
 * them.
 */
#pragma once

#include "format/sample_field.h"
#include "format/wait_record.h"

enum wait_field {
    WAIT_FIELD_FLAGS,        /* enum wait_flag */
    WAIT_FIELD_WAKER,        /* enum waker_type */
    WAIT_FIELD_WAKER_THREAD, /* a row of the threads, for WAKER_THREAD */
    WAIT_FIELD_WAKER_STACK,  /* a row of the stacks, or 0 */
    WAIT_FIELD_LENGTH,       /* of a wait that was sampled, whose weight stands for others too */
    WAIT_FIELD_SYSCALL,      /* 1 + its number on the recording's machine; 0 if unknown */
    WAIT_FIELD_END,
};

enum wait_flag {
    WAIT_IS_OPEN = 1 << 0,       /* it had not ended when the recording did */
    WAIT_BEGAN_EARLIER = 1 << 1, /* than the recording */
    WAIT_IS_THROTTLED = 1 << 2,  /* its cgroup had used up its quota of CPU time */
};

/* Who ended a wait. Only a thread of the target is named. */
enum waker_type {
    WAKER_UNKNOWN,
    WAKER_THREAD,
    WAKER_OTHER_PROCESS,
    WAKER_INTERRUPT,
    WAKER_TIMER,
    WAKER_TYPE_END,
};

/* "thread", "process", "interrupt" or "timer"; "" if it is unknown. */
const char *waker_type_name(enum waker_type type);

/* The description of those fields, for a profile's event. Nothing in it is to be freed. */
sample_field_list wait_fields(void);

/* Of the `size` bytes of a sample's raw data: its `waker_chain`, which may be empty. */
struct bytes wait_record_waker_chain(const void *raw, size_t size);
