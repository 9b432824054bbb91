/* Why a call stack does not reach its thread's start, and what the user can do about it. */
#pragma once

#include "format/tape.h"

/* Profiles hold these numbers. */
enum stack_cut {
    CUT_NONE,
    CUT_COPY_TOO_SMALL,
    CUT_MAX_STACK, /* the kernel's perf_event_max_stack */
    CUT_NO_RULE,
    CUT_NO_FILE,
    CUT_NO_FRAME_POINTER,
    CUT_JVM_FRAME_POINTER, /* a JVM without -XX:+PreserveFramePointer */
    CUT_BAD_FRAME,         /* the rules led out of the stack or the code, or in a circle */
    CUT_NO_USER_STATE,     /* the kernel gave no user registers or chain */
    CUT_MASKED,            /* a rule needs a plain number, which the mask dropped */
    CUT_MASK_IN_DOUBT,     /* the mask did not yet know all the code of the process */
    CUT_STACK_SWITCH,      /* the callers are on another stack, which was not copied */
    CUT_BELOW_STACK,       /* a rule reads below the stack pointer, where no copy reaches */
    CUT_ABSENT_PAGE,       /* the copy stopped at a page of the stack that was not in memory */
    CUT_SKID,              /* a precise event's function had returned when the stack was taken */
    CUT_INTERPRETER,       /* its frames could not be followed to their root */
    CUT_RUNTIME_FRAME,   /* a runtime was making or replacing a frame, or had yet to describe it */
    CUT_CALLERS_ON_HEAP, /* of a virtual thread that has just been resumed */
    CUT_END,
};

/* From this share of cut stacks on, the tools warn. They name each cause from the lower one. */
enum { CUT_WARNING_PERCENT = 5, CUT_CAUSE_PERCENT = 1 };

/* Its name in JSON. */
const char *stack_cut_key(enum stack_cut cut);
/* A clause that follows "because". */
const char *stack_cut_reason(enum stack_cut cut);
/* Sentences that say what would help, given how the recording with this header was made. */
const char *stack_cut_advice(enum stack_cut cut, const struct tape_header *header);
