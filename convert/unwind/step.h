/* One step through a stack copy, from a frame's registers to its caller's. */
#pragma once

#include "convert/unwind/rule.h"

/* Values of `fp_slot` that are no address. */
#define FP_AS_SAMPLED UINT64_C(0)
#define FP_UNTRACED UINT64_MAX

/* A step that fails changes only `return_slot`. */
struct stepper {
    struct frame_state frame;
    /* Where the frame pointer was restored from. That ties it to the kernel's chain. */
    uint64_t fp_slot;
    uint64_t return_slot; /* where the last step looked for a return address; 0 if it did not */
    bool left_stack;      /* a signal had interrupted code on a stack that was not copied */
};

/* Restores the caller's pc, sp and fp, which is all that nearly every rule needs. */
static inline enum outcome step_by_offsets(struct stepper *stepper, const struct frame_rule *rule)
{
    struct frame_state *frame = &stepper->frame;
    const struct machine *machine = frame->machine;
    uint64_t *values = frame->values, sp = values[machine->sp], cfa = 0, pc = 0;
    enum outcome outcome = frame_register(frame, rule->cfa_register, rule->cfa_offset, &cfa);

    stepper->return_slot = 0;
    if (outcome != OUTCOME_DONE && rule->link == LINK_KEPT)
        outcome = frame_register(frame, machine->fp, -rule->fp_offset, &cfa);
    if (outcome != OUTCOME_DONE)
        return outcome;
    if (!rule->return_offset) {
        outcome = frame_register(frame, machine->link, 0, &pc);
    } else if (cfa <= sp) {
        return cfa < frame->stack_address ? OUTCOME_OTHER_STACK : OUTCOME_MALFORMED;
    } else {
        stepper->return_slot = cfa + (uint64_t)rule->return_offset;
        outcome = frame_read(frame, stepper->return_slot, &pc);
    }
    if (outcome != OUTCOME_DONE)
        return outcome;

    uint64_t fp_bit = register_bit(machine->fp), fp_slot = cfa + (uint64_t)rule->fp_offset;

    /* Tables do not note a pop, so a slot below sp means that the value is back. */
    if (rule->fp_offset && fp_slot >= sp) {
        outcome = frame_read(frame, fp_slot, &values[machine->fp]);
        frame->known = outcome == OUTCOME_DONE ? fp_bit : 0;
        frame->dropped = outcome == OUTCOME_MASKED ? fp_bit : 0;
        stepper->fp_slot = fp_slot;
    }
    values[machine->pc] = pc;
    values[machine->sp] = cfa;
    frame->known = (frame->known & fp_bit) | register_bit(machine->sp) | register_bit(machine->pc);
    frame->dropped &= fp_bit;
    return OUTCOME_DONE;
}

/* Restores every register that can be known. */
enum outcome step_by_row(struct stepper *stepper, const struct frame_rule *rule,
                         const struct cfi_row *row);

/* Through the record at the frame pointer: the caller's frame pointer, then the return address. */
enum outcome step_by_frame_pointer(struct stepper *stepper);

/* To the caller at `pc`, from code that kept fp but may have moved sp. Its record then places it.
 */
void step_without_sp(struct stepper *stepper, uint64_t pc);

/* Passes a record that holds a frame pointer and no return address. */
void step_over_record(struct stepper *stepper);
