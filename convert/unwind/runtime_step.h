/* A step that a runtime takes itself, through a frame of its generated code. */
#pragma once

#include "convert/unwind/step.h"
#include "convert/unwind/unwind.h"

/* The frame is left out of the stack: it is only glue, or it cannot be trusted. */
#define NO_LOCATION UINT32_MAX

struct runtime_step {
    struct stepper *stepper; /* at the frame; afterwards at its caller, unless the step failed */
    struct code_finder *finder;
    const struct jit_code *code;
    bool interrupted; /* the frame made no call: its pc is no return address */

    uint32_t location;  /* that of the pc at first. The runtime may put another */
    enum stack_cut cut; /* why the step failed. CUT_NONE if it was for the end of the copy */
};
