/* Steps from a frame of HotSpot's generated code to its caller's, on x86-64. */
#pragma once

#include "convert/unwind/runtime_step.h"

/* For code that the agent has given notes. */
bool hotspot_can_step(const struct jit_code *code, const struct machine *machine);
bool hotspot_step(struct runtime_step *step);
