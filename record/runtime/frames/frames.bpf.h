/*
 * Sends the frames that an interpreter has on its heap, for the thread that is running. They must
 * be read at the moment of the sample: a little later most have changed.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "format/interpreted/words.h"

#define SINGLE(map_type, name, value_type)                                                         \
    struct {                                                                                       \
        __uint(type, map_type);                                                                    \
        __uint(max_entries, 1);                                                                    \
        __uint(key_size, sizeof(__u32));                                                           \
        __uint(value_size, sizeof(value_type));                                                    \
    } name##_map SEC(".maps");                                                                     \
    static __always_inline value_type *name(void)                                                  \
    {                                                                                              \
        __u32 only = 0;                                                                            \
        return bpf_map_lookup_elem(&name##_map, &only);                                            \
    }

#define SCRATCH(name, value_type) SINGLE(BPF_MAP_TYPE_PERCPU_ARRAY, name, value_type)
#define WALK_FUNCTION __noinline
/* libbpf 1.1 describes static data wrongly to the kernel. */
#define WALK_TABLE const

/* Keeps the compiler from folding away a bound that the verifier must see. */
#define BOUNDED(value, most)                                                                       \
    ({                                                                                             \
        __u64 bounded_ = (value);                                                                  \
        asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(bounded_) : "i"(most));                 \
        bounded_;                                                                                  \
    })

enum { NO_ROOM = -28 /* ENOSPC */, LOWEST_ADDRESS = 1 << 16, SENT_BITS = 16 };

struct task_struct___frames {
    int *clear_child_tid;
} __attribute__((preserve_access_index));

struct sending {
    __u64 seed; /* it differs for each process, since rec drops a stranger's, and for each while */
    __u64 receipt; /* for the description that is about to be sent */
    __u64 is_busy;
};

SCRATCH(sending, struct sending)
/* rec sets it once `frame_outputs` is filled. */
SINGLE(BPF_MAP_TYPE_ARRAY, frames_wanted, __u32)

/* For each CPU, an event that writes to its sample ring. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} frame_outputs SEC(".maps");

/* Receipts of the descriptions that were sent. Two that meet in a slot are only sent again. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1 << SENT_BITS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} sent_code SEC(".maps");

/* A read that fails takes a page fault, so small numbers are not tried. */
static __always_inline int read_user(void *to, __u64 size, __u64 address)
{
    return address >= LOWEST_ADDRESS && bpf_probe_read_user(to, size, (const void *)address) == 0;
}

static __always_inline int code_is_known(__u64 code_hash);

#include "record/runtime/frames/walkers.h"

static __always_inline __u64 *slot_for(__u64 receipt)
{
    __u32 slot = receipt >> (64 - SENT_BITS);

    return bpf_map_lookup_elem(&sent_code, &slot);
}

static __always_inline int code_is_known(__u64 code_hash)
{
    struct sending *state = sending();

    if (!state)
        return 1;
    state->receipt = mix(state->seed, code_hash);

    const __u64 *sent = slot_for(state->receipt);

    return !sent || *sent == state->receipt;
}

__noinline int note_code_as_sent(void)
{
    const struct sending *state = sending();
    __u64 *sent = state ? slot_for(state->receipt) : NULL;

    if (sent)
        *sent = state->receipt;
    return 0;
}

/* Where a walk of the task's frames begins; 0 if rec wants none. */
static __always_inline __u64 runtime_frames_anchor(const void *task)
{
    const __u32 *wanted = frames_wanted();

    return wanted && *wanted
               ? (__u64)BPF_CORE_READ((const struct task_struct___frames *)task, clear_child_tid)
               : 0;
}

/* Returns the result of the last output. */
static __always_inline long walk_and_send(void *context, struct sending *state, __u64 anchor)
{
    struct frames_message *frames = frames_message();
    struct code_message *code = code_message();
    int step = STEP_LOST;

    if (!frames || !code || !walk_begin(frames, anchor))
        return 0;
    state->seed =
        mix(bpf_get_current_pid_tgid() >> 32, bpf_ktime_get_ns() >> CODE_RESEND_SHIFT << 32);
    for (int i = 0; i < MAX_DESCRIPTIONS_AT_ONCE && (step = walk_on()) == STEP_ON_WITH_CODE; i++) {
        long result = bpf_perf_event_output(context, &frame_outputs, BPF_F_CURRENT_CPU, &code->kind,
                                            code_message_bytes(code));

        if (result)
            return result;
        note_code_as_sent();
    }
    if (!frames->count)
        return 0;
    return bpf_perf_event_output(context, &frame_outputs, BPF_F_CURRENT_CPU, &frames->kind,
                                 frames_message_finish(frames, step));
}

/*
 * Call it just before the thread's sample is written. If it returns 0, the ring was full and the
 * kernel has counted a loss. The sample must then be left out, or it would be counted twice.
 */
static __always_inline int runtime_frames_send(void *context)
{
    __u64 anchor = runtime_frames_anchor((const void *)bpf_get_current_task());
    struct sending *state = sending();

    /* An interrupt may have come in the middle of a walk. */
    if (!anchor || !state || state->is_busy)
        return 1;
    state->is_busy = 1;

    long result = walk_and_send(context, state, anchor);

    state->is_busy = 0;
    return result != NO_ROOM;
}
