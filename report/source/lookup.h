/* Following the references between a profile's tables. */
#pragma once

#include "format/profile.h"

/* The frame of the function that holds the code: `frame` itself unless it was inlined. */
static inline uint32_t frame_holder(const struct profile *profile, uint32_t frame)
{
    while (profile->frames.items[frame].inlined_into)
        frame = profile->frames.items[frame].inlined_into;
    return frame;
}

static inline const struct profile_function *frame_function(const struct profile *profile,
                                                            uint32_t frame)
{
    return &profile->functions.items[profile->frames.items[frame].function];
}

static inline const struct profile_image *frame_image(const struct profile *profile, uint32_t frame)
{
    return &profile->images.items[frame_function(profile, frame)->image];
}

static inline const struct profile_file *frame_file(const struct profile *profile, uint32_t frame)
{
    return &profile->files.items[profile->frames.items[frame].file];
}

static inline const struct profile_cgroup *thread_cgroup(const struct profile *profile,
                                                         uint32_t thread)
{
    return &profile->cgroups.items[profile->threads.items[thread].cgroup];
}

static inline const struct profile_process *thread_process(const struct profile *profile,
                                                           uint32_t thread)
{
    return &profile->processes.items[profile->threads.items[thread].process];
}

static inline const struct profile_recording *thread_recording(const struct profile *profile,
                                                               uint32_t thread)
{
    return &profile->recordings.items[thread_process(profile, thread)->recording];
}

/* Replaces `frames` by those of `stack`, the root first. Inlined ones are left out or listed. */
void stack_frames(const struct profile *profile, uint32_t stack, bool inlines, u32_array *frames);

/* "running", "blocked", "preempted" or "unknown". */
const char *sample_state_name(enum sample_state state);
