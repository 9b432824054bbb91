/*
 * Sends the frames that an interpreter has on its heap, for the thread that is running. They must
 * be read at the moment of the sample: a little later most have changed. Another interpreter would
 * add its two functions here.
 */
#pragma once

#include "record/runtime/python/python.bpf.h"

enum { NO_ROOM = -28 /* ENOSPC */ };
/* A sample with more new code is cut, and the next gets further. */
enum { MAX_DESCRIPTIONS_AT_ONCE = 256 };

/* For each CPU, an event that writes to its sample ring. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} frame_outputs SEC(".maps");

__noinline int note_code_as_sent(void)
{
    const struct code_message *message = code_message();
    __u64 *sent = message ? bpf_map_lookup_elem(&sent_code, &message->slot) : NULL;

    if (sent)
        *sent = message->receipt;
    return 0;
}

/* Stops at each frame whose code must be described. The loops are apart to spare the verifier. */
__noinline int walk_on(void)
{
    for (int i = 0; i <= INTERPRETED_MAX_FRAMES; i++) {
        int step = python_step();

        if (step != STEP_ON)
            return step;
    }
    return STEP_LOST;
}

/*
 * Call it just before the thread's sample is written. If it returns 0, the ring was full and the
 * kernel has counted a loss. The sample must then be left out, or it would be counted twice.
 */
static __always_inline int runtime_frames_send(void *context)
{
    if (!python_begin())
        return 1;

    struct frames_message *frames = frames_message();
    struct code_message *code = code_message();
    int step = STEP_LOST;

    if (!frames || !code)
        return 1;
    frames->count = 0;
    for (int i = 0; i < MAX_DESCRIPTIONS_AT_ONCE && (step = walk_on()) == STEP_ON_WITH_CODE; i++) {
        __u64 bytes = sizeof code->kind + sizeof code->heading + code->heading.size;
        long result = bpf_perf_event_output(context, &frame_outputs, BPF_F_CURRENT_CPU, &code->kind,
                                            BOUNDED(bytes, MAX_DESCRIPTION_BYTES));

        if (result)
            return result != NO_ROOM;
        note_code_as_sent();
    }
    if (!frames->count)
        return 1;

    __u64 bytes = sizeof frames->kind + frames->count * sizeof *frames->words;

    frames->kind = step == STEP_AT_ROOT ? MESSAGE_WHOLE_FRAMES : MESSAGE_CUT_FRAMES;
    return bpf_perf_event_output(context, &frame_outputs, BPF_F_CURRENT_CPU, &frames->kind,
                                 BOUNDED(bytes, sizeof frames->words)) != NO_ROOM;
}
