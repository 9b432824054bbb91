/*
 * Unwinding a stack copy. Nearly all rules need only sp and fp, so a walk follows just those two.
 * If it then meets a rule that needs another register, it starts again and restores them all.
 */
#include "convert/unwind/cfi/expression.h"
#include "convert/unwind/unwinder.h"

/* What clone's result is in, on x86-64. */
enum { REGISTER_AX = 0 };

struct walk {
    struct unwinder *unwinder;
    struct code_finder *finder;
    struct frame_state frame;
    uint64_t address_mask;
    struct unwound *out;
    size_t certain_count; /* if not 0, the frames before a presumed link was followed */
    bool restores_all, lacked_register;
};

static inline enum outcome step_by_offsets(struct frame_state *frame, const struct frame_rule *rule)
{
    const struct machine *machine = frame->machine;
    uint64_t *values = frame->values, sp = values[machine->sp], cfa;

    if (frame->known >> rule->cfa_register & 1)
        cfa = values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    else if (rule->link == LINK_KEPT && frame_knows(frame, machine->fp))
        cfa = values[machine->fp] - (uint64_t)rule->fp_offset;
    else
        return OUTCOME_UNKNOWN_REGISTER;

    if (rule->return_offset) {
        if (cfa <= sp)
            return OUTCOME_MALFORMED;
        if (!frame_read(frame, cfa + (uint64_t)rule->return_offset, &values[machine->pc]))
            return OUTCOME_BEYOND_COPY;
    } else if (frame_knows(frame, machine->link)) {
        values[machine->pc] = values[machine->link];
    } else {
        return OUTCOME_UNKNOWN_REGISTER;
    }

    uint64_t fp_bit = register_bit(machine->fp), fp_slot = cfa + (uint64_t)rule->fp_offset;

    if (!rule->fp_offset || fp_slot < sp)
        fp_bit &= frame->known;
    else if (!frame_read(frame, fp_slot, &values[machine->fp]))
        return OUTCOME_BEYOND_COPY;
    values[machine->sp] = cfa;
    frame->known = fp_bit | register_bit(machine->sp) | register_bit(machine->pc);
    return OUTCOME_DONE;
}

static enum outcome register_plus(const struct frame_state *frame, unsigned number, int32_t offset,
                                  uint64_t *value)
{
    if (!frame_knows(frame, number))
        return OUTCOME_UNKNOWN_REGISTER;
    *value = frame->values[number] + (uint64_t)offset;
    return OUTCOME_DONE;
}

static enum outcome restore_register(const struct frame_state *frame, const struct cfi_row *row,
                                     unsigned number, uint64_t cfa, uint64_t *value)
{
    const struct cfi_rule *rule = &row->registers[number];
    enum outcome outcome = OUTCOME_DONE;

    switch ((enum cfi_rule_kind)rule->kind) {
    case CFI_UNCHANGED:
        return register_plus(frame, number, 0, value);
    case CFI_UNDEFINED:
        return OUTCOME_UNKNOWN_REGISTER;
    case CFI_REGISTER:
        return register_plus(frame, rule->number, 0, value);
    case CFI_OFFSET:
    case CFI_SAVED_AT_OFFSET:
        *value = cfa + (uint64_t)rule->offset;
        break;
    case CFI_EXPRESSION:
    case CFI_SAVED_AT_EXPRESSION:
        outcome = expression_evaluate(row->expressions, (uint64_t)rule->offset, frame, &cfa, value);
        break;
    }
    if (outcome != OUTCOME_DONE || rule->kind == CFI_OFFSET || rule->kind == CFI_EXPRESSION)
        return outcome;
    /* Tables do not note a pop, so a slot below sp means that the value is back. */
    if (*value < frame->values[frame->machine->sp] && number != row->return_column)
        return register_plus(frame, number, 0, value);
    return frame_read(frame, *value, value) ? OUTCOME_DONE : OUTCOME_BEYOND_COPY;
}

static enum outcome find_cfa(const struct frame_state *frame, const struct frame_rule *rule,
                             const struct cfi_row *row, uint64_t *cfa)
{
    if (row->cfa.kind == CFI_EXPRESSION)
        return expression_evaluate(row->expressions, (uint64_t)row->cfa_expression, frame, NULL,
                                   cfa);
    if (!frame_knows(frame, row->cfa.number) && rule->link == LINK_KEPT)
        return register_plus(frame, frame->machine->fp, -rule->fp_offset, cfa);
    return register_plus(frame, row->cfa.number, row->cfa.offset, cfa);
}

static enum outcome step_by_row(struct frame_state *frame, const struct frame_rule *rule,
                                const struct cfi_row *row)
{
    const struct machine *machine = frame->machine;
    uint64_t values[REGISTER_COUNT] = {0}, known = 0, cfa = 0, pc = 0;
    enum outcome outcome = find_cfa(frame, rule, row, &cfa);

    if (row->return_column != machine->link &&
        row->registers[row->return_column].kind == CFI_UNCHANGED)
        return OUTCOME_MALFORMED;
    if (outcome == OUTCOME_DONE)
        outcome = restore_register(frame, row, row->return_column, cfa, &pc);
    if (outcome != OUTCOME_DONE)
        return outcome;
    for (unsigned number = 0; number < machine->pc; number++)
        if (restore_register(frame, row, number, cfa, &values[number]) == OUTCOME_DONE)
            known |= register_bit(number);
    if (row->registers[machine->sp].kind == CFI_UNCHANGED)
        values[machine->sp] = cfa;
    else if (!(known & register_bit(machine->sp)))
        return OUTCOME_UNKNOWN_REGISTER;
    values[machine->pc] = pc;

    /* Only a signal may change stacks, and only a function that has not used one keeps its sp. */
    if (values[machine->sp] < frame->values[machine->sp] && row->is_signal_frame)
        frame->stack.size = 0;
    else if (values[machine->sp] < frame->values[machine->sp] ||
             (values[machine->sp] == frame->values[machine->sp] &&
              pc == frame->values[machine->pc]))
        return OUTCOME_MALFORMED;
    known &= ~register_bit(row->return_column);
    memcpy(frame->values, values, sizeof values);
    frame->known = known | register_bit(machine->sp) | register_bit(machine->pc);
    return OUTCOME_DONE;
}

static enum outcome step_by_frame_pointer(struct frame_state *frame)
{
    const struct machine *machine = frame->machine;
    uint64_t *values = frame->values;

    if (!frame_knows(frame, machine->fp))
        return OUTCOME_UNKNOWN_REGISTER;

    uint64_t record = values[machine->fp];

    /* Go on arm64 keeps a frame's saved fp in the word below its sp. */
    if (record + machine->word_bytes < values[machine->sp] || record % machine->word_bytes)
        return OUTCOME_MALFORMED;
    if (!frame_read(frame, record + machine->word_bytes, &values[machine->pc]))
        return OUTCOME_BEYOND_COPY;
    frame->known = register_bit(machine->pc);
    if (frame_read(frame, record, &values[machine->fp]))
        frame->known |= register_bit(machine->fp);
    /* On arm64 a record may lie anywhere in its frame, so this is only a lower bound. */
    values[machine->sp] = record + 2 * machine->word_bytes;
    if (machine->link == NO_REGISTER)
        frame->known |= register_bit(machine->sp);
    return OUTCOME_DONE;
}

static bool may_lack_frame(const struct walk *walk, const struct code_site *leaf)
{
    const struct frame_state *frame = &walk->frame;
    const struct machine *machine = frame->machine;
    uint64_t word, saved;

    if (!frame_knows(frame, machine->link))
        return frame_read(frame, frame->values[machine->sp], &word) &&
               unwinder_leaf_may_lack_frame(leaf, word, walk->finder);
    word = frame->values[machine->link];
    if (frame_knows(frame, machine->fp) &&
        frame_read(frame, frame->values[machine->fp] + machine->word_bytes, &saved) &&
        saved == word)
        return false;
    return unwinder_leaf_may_lack_frame(leaf, word & walk->address_mask, walk->finder);
}

static enum stack_cut cut_for(enum outcome outcome, const struct frame_rule *rule,
                              const struct frame_state *frame)
{
    enum { LARGEST_FRAME_BYTES = 1 << 20 };

    if (rule->step != STEP_FRAME_POINTER)
        return outcome == OUTCOME_BEYOND_COPY ? CUT_COPY_TOO_SMALL
               : outcome == OUTCOME_MALFORMED ? CUT_BAD_FRAME
                                              : CUT_NO_RULE;

    /* A frame pointer that leads far from the stack is none, or belongs to another stack. */
    uint64_t distance = frame->values[frame->machine->fp] - frame->values[frame->machine->sp];

    return outcome == OUTCOME_BEYOND_COPY && distance < LARGEST_FRAME_BYTES ? CUT_COPY_TOO_SMALL
                                                                            : rule->cut;
}

static bool end_walk(struct walk *walk, enum stack_cut cut)
{
    walk->out->cut = cut;
    return false;
}

static bool check_step(struct walk *walk, const struct frame_rule *rule, enum outcome outcome)
{
    if (outcome == OUTCOME_DONE)
        return true;
    walk->lacked_register = outcome == OUTCOME_UNKNOWN_REGISTER;
    return end_walk(walk, cut_for(outcome, rule, &walk->frame));
}

/* Any step but the quick one. `interrupted` is false if the frame made a call. */
static bool take_rare_step(struct walk *walk, const struct code_site *site,
                           const struct frame_rule *rule, bool interrupted)
{
    struct frame_state *frame = &walk->frame;
    u32_array *locations = &walk->out->locations;

    if (rule->step == STEP_END)
        return end_walk(walk, rule->cut);
    if (rule->step == STEP_CLONE && !frame_knows(frame, REGISTER_AX))
        return end_walk(walk, CUT_NO_RULE);
    if (rule->step == STEP_CLONE && !frame->values[REGISTER_AX])
        return end_walk(walk, CUT_NONE);
    if (rule->link == LINK_PRESUMED && interrupted && may_lack_frame(walk, site))
        return end_walk(walk, CUT_NO_RULE);
    if (rule->link == LINK_PRESUMED && !walk->certain_count)
        walk->certain_count = locations->count;
    if (rule->step == STEP_FRAME_POINTER)
        return check_step(walk, rule, step_by_frame_pointer(frame));

    const struct cfi_row *row = unwinder_row(walk->unwinder, frame->machine, site);

    /* No call was made from the way back from a signal: a handler returns to its start. */
    if (rule->step == STEP_SIGNAL && !interrupted)
        *array_last(locations) =
            walk->finder->find(walk->finder, frame->values[frame->machine->pc])->location;
    return check_step(walk, rule, step_by_row(frame, rule, row));
}

static void walk_frames(struct walk *walk)
{
    struct frame_state *frame = &walk->frame;
    const struct machine *machine = frame->machine;
    u32_array *locations = &walk->out->locations;
    bool interrupted = true;

    locations->count = walk->certain_count = 0;
    walk->lacked_register = false;
    walk->out->cut = CUT_BAD_FRAME;
    while (locations->count < UNWIND_MAX_FRAMES) {
        uint64_t pc = frame->values[machine->pc] &= walk->address_mask;
        struct code_site *site = walk->finder->find(walk->finder, pc - !interrupted);

        if (site->kind == SITE_UNMAPPED && locations->count) {
            if (walk->certain_count) {
                locations->count = walk->certain_count;
                walk->out->cut = CUT_NO_RULE;
            }
            return;
        }
        locations->items[locations->count++] = site->location;

        const struct frame_rule *rule = unwinder_rule(walk->unwinder, machine, site);
        bool quick = rule->step == STEP_OFFSETS && !walk->restores_all;

        if (__builtin_expect(quick, 1) ? !check_step(walk, rule, step_by_offsets(frame, rule))
                                       : !take_rare_step(walk, site, rule, interrupted))
            return;
        interrupted = rule->step == STEP_SIGNAL;
    }
}

void unwind_stack_copy(struct unwinder *unwinder, const struct tape_header *header,
                       const struct tape_event *event, const struct kernel_sample *sample,
                       struct code_finder *finder, struct unwound *out)
{
    const struct machine *machine = machine_of_sample(header, sample);
    struct walk walk; /* not zeroed: only known registers are read */

    array_reserve(&out->locations, UNWIND_MAX_FRAMES);
    out->locations.count = 0;
    out->cut = machine ? CUT_NO_USER_STATE : CUT_NO_RULE;
    if (!machine)
        return;
    walk.unwinder = unwinder;
    walk.finder = finder;
    walk.out = out;
    walk.address_mask = machine_address_mask(header);
    for (walk.restores_all = false;; walk.restores_all = true) {
        frame_state_init(&walk.frame, machine, event, sample);
        if (!frame_knows(&walk.frame, machine->pc) || !frame_knows(&walk.frame, machine->sp))
            return;
        walk_frames(&walk);
        if (walk.restores_all || !walk.lacked_register)
            break;
    }
    /* A dying process has no memory left to copy. */
    if (!sample->stack.size && out->cut != CUT_NONE)
        out->cut = CUT_NO_USER_STATE;
}
