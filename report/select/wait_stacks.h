/* What the stacks of a profile mean when a thread waits in them, worked out once for each. */
#pragma once

#include "format/support/hash.h"
#include "report/select/wait_kind.h"

/* The three parts are rows of the profile's stacks. Each is the whole stack if it has no such end.
 */
struct wait_stack {
    uint32_t user_part;  /* without the kernel */
    uint32_t call_part;  /* ends with the call into the C library or runtime: pthread_mutex_lock */
    uint32_t own_part;   /* ends with the program's own function that made that call */
    uint32_t place;      /* equal where `own_part` differs only in the line of its last function */
    uint16_t user_depth; /* 0 for a thread of the kernel, and where no stack was recorded */
    uint16_t own_depth;
    struct wait_cause by_kernel;
    uint16_t marks;
};

/* Zeroed, it is empty. */
struct wait_stacks {
    ARRAY(struct wait_stack) rows;
    ARRAY(struct wait_function) functions;
    struct id_map places;
};

/* Catches up with `profile`, whose tables may have grown since the last call. */
void wait_stacks_update(struct wait_stacks *stacks, const struct profile *profile);
void wait_stacks_free(struct wait_stacks *stacks);

/* Of a blocked thread. `syscall` is WAIT_FIELD_SYSCALL, and counts where the stack says nothing. */
struct wait_cause wait_stack_cause(const struct wait_stack *stack, uint32_t machine,
                                   uint64_t syscall);

/* Whether a waker with this stack brought no answer: it was ending, or making a new connection. */
bool wait_stack_is_no_answer(const struct wait_stack *stack);
