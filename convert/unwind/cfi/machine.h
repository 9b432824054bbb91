/* What the unwinder knows of each processor. Registers go by their DWARF numbers. */
#pragma once

#include "format/kernel_record.h"

/* arm64's x0 to x30, sp and pc. Rules for higher registers are never needed. */
enum { REGISTER_COUNT = 33, NO_REGISTER = REGISTER_COUNT };

struct machine {
    uint32_t id; /* EM_* */
    uint8_t word_bytes;
    uint8_t pc, sp, fp;
    uint8_t link; /* where a call leaves the return address; NO_REGISTER if on the stack */
    /* The DWARF number for each bit of sample_regs_user, or NO_REGISTER. */
    const uint8_t *sampled;
    uint8_t sampled_count;
    /* The registers that the kernel saves for a signal handler, and how far above sp they lie. */
    const uint8_t *signal_saved;
    uint8_t signal_saved_count;
    uint16_t signal_saved_offset;
};

/* NULL if it is not supported. */
const struct machine *machine_by_id(uint32_t id);
/* That of the sampled process, which may be a 32-bit one on a 64-bit host; or NULL. */
const struct machine *machine_of_sample(const struct tape_header *header,
                                        const struct kernel_sample *sample);

/* The bits of a return address that are left without its signature. */
uint64_t machine_address_mask(const struct tape_header *header);

/* How an attempt to compute a value from a frame went. */
enum outcome {
    OUTCOME_DONE,
    OUTCOME_BEYOND_COPY,
    OUTCOME_BELOW_COPY,  /* just below the sampled sp */
    OUTCOME_OTHER_STACK, /* far from the copy */
    OUTCOME_MASKED,
    OUTCOME_UNKNOWN_REGISTER,
    OUTCOME_MALFORMED,
};

/* One frame's registers, and the stack copy that all frames of a sample share. */
struct frame_state {
    const struct machine *machine;
    uint64_t values[REGISTER_COUNT];
    uint64_t known;   /* a bit for each register */
    uint64_t dropped; /* the same, for those that are unknown because of the mask */
    struct bytes stack;
    uint64_t stack_address;
    bool masked;
};

void frame_state_init(struct frame_state *state, const struct machine *machine,
                      const struct tape_event *event, const struct kernel_sample *sample);

static inline uint64_t register_bit(unsigned number)
{
    return UINT64_C(1) << number;
}

static inline bool frame_knows(const struct frame_state *state, uint64_t number)
{
    return number < REGISTER_COUNT && (state->known >> number & 1);
}

/* Stores the register's value plus `offset`, if it is known. */
static inline enum outcome frame_register(const struct frame_state *state, uint64_t number,
                                          int64_t offset, uint64_t *value)
{
    if (!frame_knows(state, number))
        return number < REGISTER_COUNT && (state->dropped >> number & 1) ? OUTCOME_MASKED
                                                                         : OUTCOME_UNKNOWN_REGISTER;
    *value = state->values[number] + (uint64_t)offset;
    return OUTCOME_DONE;
}

/* For an address that is not in the copy: where it lies. */
enum outcome frame_locate(const struct frame_state *state, uint64_t address);

/* `*word` is 0 on a failure. */
static inline enum outcome frame_read(const struct frame_state *state, uint64_t address,
                                      uint64_t *word)
{
    struct cursor stack = cursor_over(state->stack);

    cursor_seek(&stack, address - state->stack_address);
    *word = state->machine->word_bytes == 8 ? cursor_u64(&stack) : cursor_u32(&stack);
    if (stack.failed)
        return frame_locate(state, address);
    return *word || !state->masked ? OUTCOME_DONE : OUTCOME_MASKED;
}
