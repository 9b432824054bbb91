#include "convert/unwind/step.h"

#include "convert/unwind/cfi/expression.h"

/* The kernel's frame for a signal handler, with the largest vector registers, is far smaller. */
enum { SIGNAL_FRAME_MAX_BYTES = 32 * 1024 };

/* longjmp's rules give pc and sp without the CFA, so a step can do without it. */
struct row_step {
    const struct frame_state *frame;
    const struct cfi_row *row;
    uint64_t cfa;
    enum outcome cfa_outcome;
};

static enum outcome find_cfa(const struct frame_state *frame, const struct frame_rule *rule,
                             const struct cfi_row *row, uint64_t *cfa)
{
    if (row->cfa.kind == CFI_EXPRESSION)
        return expression_evaluate(row->expressions, (uint64_t)row->cfa_expression, frame, NULL,
                                   cfa);
    if (!frame_knows(frame, row->cfa.number) && rule->link == LINK_KEPT)
        return frame_register(frame, frame->machine->fp, -rule->fp_offset, cfa);
    return frame_register(frame, row->cfa.number, row->cfa.offset, cfa);
}

static enum outcome evaluate_rule(const struct row_step *step, const struct cfi_rule *rule,
                                  uint64_t *value)
{
    bool has_cfa = step->cfa_outcome == OUTCOME_DONE;

    if (rule->kind == CFI_OFFSET || rule->kind == CFI_SAVED_AT_OFFSET) {
        *value = step->cfa + (uint64_t)rule->offset;
        return step->cfa_outcome;
    }

    enum outcome outcome = expression_evaluate(step->row->expressions, (uint64_t)rule->offset,
                                               step->frame, has_cfa ? &step->cfa : NULL, value);

    return outcome == OUTCOME_DONE || has_cfa ? outcome : step->cfa_outcome;
}

/* Sets `*slot` to where the register was saved, or to FP_UNTRACED, unless it is unchanged. */
static enum outcome restore_register(const struct row_step *step, unsigned number, uint64_t *value,
                                     uint64_t *slot)
{
    const struct frame_state *frame = step->frame;
    const struct cfi_rule *rule = &step->row->registers[number];
    uint64_t unchanged_slot = *slot;

    if (rule->kind == CFI_UNCHANGED)
        return frame_register(frame, number, 0, value);
    *slot = FP_UNTRACED;
    if (rule->kind == CFI_UNDEFINED)
        return OUTCOME_UNKNOWN_REGISTER;
    if (rule->kind == CFI_REGISTER)
        return frame_register(frame, rule->number, 0, value);

    enum outcome outcome = evaluate_rule(step, rule, value);

    if (outcome != OUTCOME_DONE || rule->kind == CFI_OFFSET || rule->kind == CFI_EXPRESSION)
        return outcome;
    /* Tables do not note a pop, so a slot below sp means that the value is back. */
    if (*value < frame->values[frame->machine->sp] && number != step->row->return_column) {
        *slot = unchanged_slot;
        return frame_register(frame, number, 0, value);
    }
    *slot = *value;
    return frame_read(frame, *slot, value);
}

static enum outcome restore_sp(const struct row_step *step, uint64_t *sp)
{
    unsigned number = step->frame->machine->sp;

    if (step->row->registers[number].kind != CFI_UNCHANGED)
        return restore_register(step, number, sp, &(uint64_t){0});
    *sp = step->cfa;
    return step->cfa_outcome;
}

/* Only a function that has not used the stack has the same sp as its caller. */
static enum outcome check_progress(const struct frame_state *frame, uint64_t sp, uint64_t pc)
{
    uint64_t old_sp = frame->values[frame->machine->sp];

    if (sp < frame->stack_address)
        return OUTCOME_OTHER_STACK;
    return sp < old_sp || (sp == old_sp && pc == frame->values[frame->machine->pc])
               ? OUTCOME_MALFORMED
               : OUTCOME_DONE;
}

/*
 * On x86 a handler starts with the interrupted code's frame pointer. On arm64 the kernel makes a
 * record of its own, which holds that.
 */
static uint64_t fp_slot_across_signal(const struct stepper *stepper)
{
    const struct frame_state *frame = &stepper->frame;

    if (frame->machine->link == NO_REGISTER)
        return stepper->fp_slot;
    return frame_knows(frame, frame->machine->fp) ? frame->values[frame->machine->fp] : FP_UNTRACED;
}

enum outcome step_by_row(struct stepper *stepper, const struct frame_rule *rule,
                         const struct cfi_row *row)
{
    struct frame_state *frame = &stepper->frame;
    const struct machine *machine = frame->machine;
    struct row_step step = {frame, row};
    uint64_t pc = 0, sp = 0;

    stepper->return_slot = 0;
    if (row->return_column != machine->link &&
        row->registers[row->return_column].kind == CFI_UNCHANGED)
        return OUTCOME_MALFORMED;
    step.cfa_outcome = find_cfa(frame, rule, row, &step.cfa);

    enum outcome outcome = restore_register(&step, row->return_column, &pc, &stepper->return_slot);

    if (stepper->return_slot == FP_UNTRACED)
        stepper->return_slot = 0;
    if (outcome != OUTCOME_DONE)
        return outcome;

    enum outcome sp_outcome = restore_sp(&step, &sp);

    outcome = sp_outcome ?: check_progress(frame, sp, pc);

    /* A handler on a sigaltstack: the interrupted function is known, though its stack is not. */
    bool leaves_stack =
        row->is_signal_frame &&
        (outcome == OUTCOME_MASKED || outcome == OUTCOME_OTHER_STACK ||
         (outcome == OUTCOME_DONE && sp - frame->values[machine->sp] > SIGNAL_FRAME_MAX_BYTES &&
          sp - frame->stack_address >= frame->stack.size));

    if (outcome != OUTCOME_DONE && !leaves_stack)
        return outcome;

    uint64_t values[REGISTER_COUNT] = {0}, known = 0, dropped = 0;
    uint64_t fp_slot = stepper->fp_slot, other_slot = 0;

    for (unsigned number = 0; number < machine->pc; number++) {
        outcome = restore_register(&step, number, &values[number],
                                   number == machine->fp ? &fp_slot : &other_slot);
        known |= outcome == OUTCOME_DONE ? register_bit(number) : 0;
        dropped |= outcome == OUTCOME_MASKED ? register_bit(number) : 0;
    }
    stepper->fp_slot = row->is_signal_frame ? fp_slot_across_signal(stepper) : fp_slot;
    memcpy(frame->values, values, sizeof values);
    frame->values[machine->pc] = pc;
    frame->values[machine->sp] = sp_outcome == OUTCOME_DONE ? sp : 0;
    known &= ~(register_bit(row->return_column) | register_bit(machine->sp));
    frame->known = known | register_bit(machine->pc) |
                   (sp_outcome == OUTCOME_DONE ? register_bit(machine->sp) : 0);
    frame->dropped = dropped;
    if (leaves_stack) {
        stepper->left_stack = true;
        frame->stack.size = 0;
    }
    return OUTCOME_DONE;
}

void step_without_sp(struct stepper *stepper, uint64_t pc)
{
    struct frame_state *frame = &stepper->frame;
    const struct machine *machine = frame->machine;

    stepper->return_slot = 0;
    frame->values[machine->pc] = pc;
    frame->known &= register_bit(machine->pc) | register_bit(machine->fp);
    frame->dropped &= register_bit(machine->fp);
}

void step_over_record(struct stepper *stepper)
{
    struct frame_state *frame = &stepper->frame;
    const struct machine *machine = frame->machine;
    uint64_t record = frame->values[machine->fp];
    enum outcome outcome = frame_read(frame, record, &frame->values[machine->fp]);

    frame->known = register_bit(machine->pc);
    frame->known |= outcome == OUTCOME_DONE ? register_bit(machine->fp) : 0;
    frame->dropped = outcome == OUTCOME_MASKED ? register_bit(machine->fp) : 0;
    stepper->fp_slot = record;
    /* On arm64 a record may lie anywhere in its frame, so this is only a lower bound. */
    frame->values[machine->sp] = record + 2 * machine->word_bytes;
    if (machine->link == NO_REGISTER)
        frame->known |= register_bit(machine->sp);
}

enum outcome step_by_frame_pointer(struct stepper *stepper)
{
    struct frame_state *frame = &stepper->frame;
    const struct machine *machine = frame->machine;
    uint64_t record, pc;
    enum outcome outcome = frame_register(frame, machine->fp, 0, &record);

    stepper->return_slot = 0;
    if (outcome != OUTCOME_DONE)
        return outcome;
    /* Some arm64 compilers keep the saved fp in the word below sp. */
    if (record + machine->word_bytes < frame->values[machine->sp] || record % machine->word_bytes)
        return OUTCOME_MALFORMED;
    stepper->return_slot = record + machine->word_bytes;
    outcome = frame_read(frame, stepper->return_slot, &pc);
    if (outcome != OUTCOME_DONE)
        return outcome;
    step_over_record(stepper);
    frame->values[machine->pc] = pc;
    return OUTCOME_DONE;
}
