/*
 * The raw data of a sample of an EVENT_WAITS event. The BPF program includes this file too.
 * doc/tape-format.md is the specification.
 */
#pragma once

#include <linux/types.h>

enum wait_record_flag {
    /* The sample is of a thread of the target that is ending the wait of `waiter`. */
    RECORD_IS_WAKER = 1 << 0,
    /* Otherwise it is of a thread that was blocked and then ready, until the sample's time. */
    RECORD_HAS_BLOCKED = 1 << 1, /* that part counts */
    RECORD_HAS_READY = 1 << 2,
    RECORD_WAKER_WAS_SENT = 1 << 3, /* in a sample of its own; else see `waker_chain` */
    RECORD_IS_OPEN = 1 << 4,        /* it goes on */
    RECORD_BEGAN_EARLIER = 1 << 5,  /* than the recording */
    RECORD_IS_THROTTLED = 1 << 6,
    /* It only says where the thread sleeps. `waker_chain` is the name of a function of the kernel.
     */
    RECORD_IS_PLACE = 1 << 7,
};

enum { WAKER_MAX_FRAMES = 40 };

/* Raw data starts four bytes into a word, so the 64-bit members are whole words of the sample. */
struct __attribute__((packed, aligned(4))) wait_record {
    __u16 flags;
    __u16 syscall; /* 1 + its number, or 0 */
    union __attribute__((packed)) {
        __u64 blocked_us;
        struct {
            __u32 pid, tid;
        } waiter;
    };
    __u64 ready_us;
    /* What a part that was sampled stands for; 0 if it stands for itself. */
    __u32 blocked_weight_us, ready_weight_us;
    /* As many as the data has room for: the kernel's frames of a waker outside the target. */
    __u64 waker_chain[WAKER_MAX_FRAMES];
};

enum {
    WAKER_RECORD_BYTES = __builtin_offsetof(struct wait_record, ready_us),
    WAIT_RECORD_BYTES = __builtin_offsetof(struct wait_record, waker_chain),
};
