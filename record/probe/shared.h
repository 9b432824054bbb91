/* What probe.bpf.c and the recorder both know. */
#pragma once

#include <linux/types.h>

enum { PROBE_SHALLOW_STACK_BYTES = 8192, PROBE_SAMPLES_A_SECOND = 10000 };

/* The program's global variables. */
struct probe_globals {
    /* The recorder sets these. */
    __u32 argument;     /* from 1; 0 if none is recorded */
    __u32 is_int;       /* only its lower half */
    __u32 weighs;       /* large values matter more */
    __u32 only_members; /* the probe is in every process, and the target is a family of them */
    /* These are the program's own. */
    __u64 paid_until_ns;
    __u64 typical_value;
    __u64 has_sampled; /* some call was left to chance */
};

/* A sample's raw data. */
struct __attribute__((packed, aligned(4))) probe_record {
    __u32 calls; /* that it stands for */
    __u64 value;
};
