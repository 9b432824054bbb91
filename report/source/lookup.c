#include "report/source/lookup.h"

void stack_frames(const struct profile *profile, uint32_t stack, bool inlines, u32_array *frames)
{
    frames->count = 0;
    for (; stack; stack = profile->stacks.items[stack].caller) {
        uint32_t frame = profile->stacks.items[stack].frame;

        if (!inlines)
            frame = frame_holder(profile, frame);
        for (; frame; frame = profile->frames.items[frame].inlined_into)
            array_push(frames, frame);
    }
    for (size_t i = 0; i < frames->count / 2; i++) {
        uint32_t leaf_side = frames->items[i];

        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = leaf_side;
    }
}

const char *sample_state_name(enum sample_state state)
{
    static const char *const names[] = {"running", "blocked", "preempted", "unknown"};

    return names[MIN(state, STATE_UNKNOWN)];
}
