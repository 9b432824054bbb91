/* Putting a recording's health into words. doc/health.md has the thresholds. */
#pragma once

#include "report/health/health.h"
#include "report/select/stack.h"

/* Sets `health->warnings` from the rest of it. */
void warnings_find(const struct selection *selection, struct health *health);

/* Of the code that was running. A cause from a later release counts as a missing symbol. */
static inline enum unnamed_cause stack_unnamed_cause(const struct profile *profile, uint32_t stack)
{
    uint32_t holder = frame_holder(profile, profile->stacks.items[stack].frame);
    enum unnamed_cause cause = frame_function(profile, holder)->unnamed;

    return cause < UNNAMED_END ? cause : UNNAMED_NO_SYMBOL;
}
