/* What waits.bpf.c and the recorder both know. */
#pragma once

#include "format/wait_record.h"

enum {
    /* Every wait of this length is recorded, while that stays within the budget. */
    WAIT_THRESHOLD_US = 1000,
    /* A sample takes its event's whole stack size in the ring, and most stacks fit in this. */
    SHALLOW_STACK_BYTES = 8192,
    OPEN_WAIT_MAX_FRAMES = 64,
    USER_REGISTER_WORDS = 36, /* of struct pt_regs */
};

enum wait_scope { SCOPE_PROCESSES, SCOPE_CGROUP, SCOPE_SYSTEM };

/* The program's global variables. */
struct wait_globals {
    /* The recorder sets these. */
    __u32 scope;
    __u32 cost_ns; /* a second, divided by the budget */
    /* These are the program's own. */
    __u64 pid_namespace;
    __u32 pid_level;
    __u32 highest_doublings; /* of the threshold */
    __u64 padding[5];        /* what follows changes often, and neighbours read what precedes */
    __u64 paid_until_ns;
};

/* What the iterator writes for each thread that is waiting. */
struct open_wait {
    __u64 time_ns;
    __u64 out_ns; /* with the tid, this tells the wait from every other */
    __u32 pid, tid, cpu;
    __u32 frame_count;
    __u64 stack_bytes;   /* from the stack pointer to the stack's top; 0 if that is not known */
    __u64 frames_anchor; /* for an interpreter's frames; or 0 */
    __u64 registers[USER_REGISTER_WORDS];
    __u64 frames[OPEN_WAIT_MAX_FRAMES];
    __u32 has_registers, is_32_bit;
    struct wait_record record;
};
