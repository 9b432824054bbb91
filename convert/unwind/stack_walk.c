/*
 * Unwinding a stack copy. Nearly all rules need only sp and fp, so a walk follows just those two.
 * If it then meets a rule that needs another register, it starts again and restores them all.
 *
 * A walk that cannot go on tries the kernel's chain, then asks whether the stack simply starts
 * there, and only then names a cause for the cut.
 */
#include <elf.h>

#include "convert/unwind/chain_walk.h"
#include "convert/unwind/runtime_step.h"
#include "format/mask.h"

enum {
    REGISTER_AX = 0, /* what clone's result is in, on x86-64 */
    PAGE_BYTES = 4096,
    /* The kernel shortens a copy so that the sample's other fields fit in the record. */
    OTHER_FIELDS_MAX_BYTES = 2048,
    /* How far above a frame a caller's return address is looked for, with a rule and without. */
    NEAR_CALLER_BYTES = 4096,
    FAR_CALLER_BYTES = 16384,
    /* A frame pointer that no table vouches for, and that leads further, is none of this stack. */
    PLAUSIBLE_FRAME_BYTES = 65536,
    /* The registers that a leaf without a frame may push, and its return address. */
    LEAF_PUSHES_BYTES = 56,
};

struct walk {
    struct unwinder *unwinder;
    const struct user_state *state;
    struct code_finder *finder;
    struct unwound *out;
    uint64_t address_mask;
    struct stepper stepper;
    struct frame_rule rule;           /* of the last frame, once its step has failed */
    bool interrupted;                 /* the current frame made no call */
    size_t certain_count;             /* if not 0, the frames before a presumed link was followed */
    uint64_t address, callee_address; /* by which the last two frames were found */
    bool restores_all, lacked_register;
};

static bool end_walk(struct walk *walk, enum stack_cut cut)
{
    if (cut != CUT_NONE &&
        unwinder_reached_start(walk->unwinder, walk->finder, walk->address, walk->callee_address))
        cut = CUT_NONE;
    walk->out->cut = cut;
    return false;
}

/* Whether the copy ends because the memory did, and not at the size that was asked for. */
static bool copy_ended_early(const struct walk *walk)
{
    size_t size = walk->state->sample->stack.size;

    return (walk->stepper.frame.stack_address + size) % PAGE_BYTES == 0 &&
           size + OTHER_FIELDS_MAX_BYTES < walk->state->event->sample_stack_user;
}

/* Whether a word from `from` up to `to` points into code, but not at the start of a function. */
static bool has_return_address(const struct walk *walk, uint64_t from, uint64_t to)
{
    const struct frame_state *frame = &walk->stepper.frame;
    struct code_finder *finder = walk->finder;
    uint64_t word;

    to = MIN(to, frame->stack_address + frame->stack.size);
    for (from = MAX(from, frame->stack_address); from < to; from += frame->machine->word_bytes) {
        if (frame_read(frame, from, &word) != OUTCOME_DONE || word < PAGE_BYTES)
            continue;
        word = (word & walk->address_mask) - 1;
        if (finder->holds_code(finder, word) &&
            !unwinder_rule(walk->unwinder, frame->machine, finder->find(finder, word))
                 ->before_entry)
            return true;
    }
    return false;
}

/*
 * Coroutine libraries start a stack in many ways, and few leave a rule that says so. But a frame
 * that has a caller has a return address above it, so one with none above it is the first.
 */
static bool nothing_lies_above(const struct walk *walk, uint64_t address, uint64_t reach)
{
    const struct frame_state *frame = &walk->stepper.frame;
    uint64_t offset = address - frame->stack_address;

    if (walk->state->mask_in_doubt || walk->stepper.left_stack || !frame->stack.size)
        return false;
    /* The slot of a return address may be missing altogether, at the very end of the memory. */
    if (offset > frame->stack.size + frame->machine->word_bytes)
        return false;
    return (offset + reach <= frame->stack.size || copy_ended_early(walk)) &&
           !has_return_address(walk, address, address + reach);
}

/*
 * The entry of the kernel's chain that the current frame pointer leads to; 0 if the chain never
 * came to this frame. It follows the kernel's steps through the copy. A saved frame pointer that
 * leads to another stack is dropped by the mask, and is then known by its slot.
 */
static size_t find_in_chain(const struct walk *walk)
{
    const struct user_state *state = walk->state;
    const struct stepper *stepper = &walk->stepper;
    const struct machine *machine = stepper->frame.machine;
    size_t length = state->chain.size / sizeof(uint64_t);
    struct frame_state sampled;
    uint64_t record, word;

    if (!length || stepper->fp_slot == FP_AS_SAMPLED)
        return length ? 1 : 0;
    frame_state_init(&sampled, machine, state->event, state->sample);
    if (frame_register(&sampled, machine->fp, 0, &record) != OUTCOME_DONE)
        return 0;
    for (size_t next = 1; next < length; next++) {
        if (frame_read(&sampled, record + machine->word_bytes, &word) == OUTCOME_DONE &&
            ((word ^ word_at(state->chain, next)) & walk->address_mask))
            return 0;
        if (frame_knows(&stepper->frame, machine->fp) &&
            stepper->frame.values[machine->fp] == record)
            return next;
        if (record == stepper->fp_slot)
            return next + 1;
        if (frame_read(&sampled, record, &record) != OUTCOME_DONE)
            return 0;
    }
    return length;
}

/* Returns whether the chain gave a further frame, or a verdict on this one. */
static bool go_on_along_chain(struct walk *walk, enum stack_cut cut)
{
    const struct frame_state *frame = &walk->stepper.frame;
    struct unwound *out = walk->out;
    size_t count = out->locations.count;
    struct chain_position position = {walk->address, find_in_chain(walk), walk->interrupted,
                                      .certain_count = walk->certain_count,
                                      .callee = walk->callee_address};

    if (!position.next || walk->rule.link == LINK_LOST)
        return false;
    if (walk->rule.link == LINK_UNTOUCHED && walk->rule.step == STEP_OFFSETS &&
        !walk->rule.return_offset && frame_knows(frame, frame->machine->link))
        position.leaf_return = frame->values[frame->machine->link] & walk->address_mask;
    out->locations.count--;
    chain_follow(walk->unwinder, walk->state, position, walk->finder, out);
    /* The chain was needed only because the copy ended, so that is what the user can act on. */
    if (out->cut == CUT_NO_FRAME_POINTER || out->cut == CUT_BAD_FRAME) {
        out->cut = cut;
        return out->locations.count > count;
    }
    return true;
}

static enum stack_cut cut_at_end_of_copy(const struct walk *walk)
{
    if (!walk->state->sample->stack.size) /* a dying process has no memory left to copy */
        return CUT_NO_USER_STATE;
    return copy_ended_early(walk) ? CUT_ABSENT_PAGE : CUT_COPY_TOO_SMALL;
}

static enum stack_cut cut_for_bad_return_address(const struct walk *walk)
{
    if (walk->state->mask_in_doubt)
        return CUT_MASK_IN_DOUBT;
    return walk->certain_count ? CUT_NO_RULE : CUT_BAD_FRAME;
}

static enum stack_cut cut_for(const struct walk *walk, enum outcome outcome)
{
    const struct stepper *stepper = &walk->stepper;
    const struct frame_rule *rule = &walk->rule;
    const struct machine *machine = stepper->frame.machine;
    uint64_t frame_bytes = stepper->frame.values[machine->fp] - stepper->frame.values[machine->sp];
    bool hangs_on_sp = rule->step == STEP_OFFSETS && rule->cfa_register == machine->sp;

    if (stepper->left_stack)
        return CUT_STACK_SWITCH;
    if (!walk->state->sample->stack.size)
        return CUT_NO_USER_STATE;
    if (outcome == OUTCOME_MASKED && stepper->return_slot)
        return cut_for_bad_return_address(walk);
    if (rule->step == STEP_FRAME_POINTER)
        return outcome == OUTCOME_BEYOND_COPY && frame_bytes < PLAUSIBLE_FRAME_BYTES &&
                       !copy_ended_early(walk)
                   ? CUT_COPY_TOO_SMALL
                   : rule->cut;
    switch (outcome) {
    case OUTCOME_BEYOND_COPY:
        return cut_at_end_of_copy(walk);
    case OUTCOME_OTHER_STACK:
        return hangs_on_sp ? cut_at_end_of_copy(walk) : CUT_STACK_SWITCH;
    case OUTCOME_BELOW_COPY:
        return CUT_BELOW_STACK;
    case OUTCOME_MASKED:
        /* The mask keeps a frame pointer that leads into this stack. */
        return rule->link == LINK_KEPT ? CUT_STACK_SWITCH : CUT_MASKED;
    case OUTCOME_MALFORMED:
        return CUT_BAD_FRAME;
    default:
        return CUT_NO_RULE;
    }
}

static bool is_first_frame(const struct walk *walk, enum outcome outcome)
{
    const struct stepper *stepper = &walk->stepper;

    if (walk->rule.step != STEP_FRAME_POINTER)
        return stepper->return_slot &&
               (outcome == OUTCOME_MASKED || outcome == OUTCOME_BEYOND_COPY) &&
               nothing_lies_above(walk, stepper->return_slot, NEAR_CALLER_BYTES);
    return walk->rule.link == LINK_PRESUMED && !walk->interrupted &&
           nothing_lies_above(walk, stepper->frame.values[stepper->frame.machine->sp],
                              FAR_CALLER_BYTES);
}

/* A step by a rule that was only presumed is taken back if it leads out of the code. */
static void drop_presumed_frames(struct walk *walk)
{
    if (walk->certain_count && walk->certain_count < walk->out->locations.count) {
        walk->out->locations.count = walk->certain_count;
        walk->callee_address = 0;
    }
}

/* Ends the walk at the current frame, whose step has failed. */
static bool fail_step(struct walk *walk, const struct frame_rule *rule, enum outcome outcome)
{
    walk->rule = *rule;
    walk->lacked_register = outcome == OUTCOME_UNKNOWN_REGISTER;

    enum stack_cut cut = cut_for(walk, outcome);
    size_t count = walk->out->locations.count;

    if (go_on_along_chain(walk, cut))
        return false;
    if (walk->out->locations.count == count && is_first_frame(walk, outcome))
        return end_walk(walk, CUT_NONE);
    if (outcome == OUTCOME_MASKED && walk->stepper.return_slot)
        drop_presumed_frames(walk);
    return end_walk(walk, cut);
}

/* The last step, by `rule`, gave a return address that is no code. Only a raw copy has those. */
static void fail_at_return_address(struct walk *walk, const struct frame_rule *rule, uint64_t pc,
                                   uint64_t callee_sp)
{
    bool by_table = rule->step != STEP_FRAME_POINTER, is_first;

    if (by_table)
        is_first = (!pc && rule->link == LINK_KEPT && !walk->certain_count) ||
                   nothing_lies_above(walk, walk->stepper.return_slot, NEAR_CALLER_BYTES);
    else
        is_first = rule->link == LINK_PRESUMED && walk->out->locations.count > 1 &&
                   nothing_lies_above(walk, callee_sp, FAR_CALLER_BYTES);
    if (!is_first)
        drop_presumed_frames(walk);
    end_walk(walk, is_first ? CUT_NONE : cut_for_bad_return_address(walk));
}

/* The word that would be the interrupted function's return address if it had no frame, or 0. */
static uint64_t frameless_return(const struct walk *walk, const struct code_site *leaf)
{
    const struct frame_state *frame = &walk->stepper.frame;
    const struct machine *machine = frame->machine;
    uint64_t word, saved;

    if (machine->link == NO_REGISTER)
        frame_read(frame, frame->values[machine->sp], &word);
    else if (frame_register(frame, machine->link, 0, &word) != OUTCOME_DONE ||
             (frame_knows(frame, machine->fp) &&
              frame_read(frame, frame->values[machine->fp] + machine->word_bytes, &saved) ==
                  OUTCOME_DONE &&
              saved == word))
        return 0;
    word &= walk->address_mask;
    return word && unwinder_leaf_may_lack_frame(leaf, word, walk->finder) ? word : 0;
}

static bool is_presumed_in(const struct walk *walk, const struct image *image, uint64_t address)
{
    if (!address || !walk->finder->holds_code(walk->finder, address))
        return false;

    struct code_site *site = walk->finder->find(walk->finder, address);

    return image && site->image == image &&
           unwinder_rule(walk->unwinder, walk->stepper.frame.machine, site)->link == LINK_PRESUMED;
}

/*
 * Whether the callee, or the caller that the frame pointer leads to, is also code of this file
 * without a rule. The file is then built with frame pointers in place of tables, as Chromium is.
 */
static bool has_framed_neighbour(const struct walk *walk, const struct code_site *site)
{
    const struct frame_state *frame = &walk->stepper.frame;
    const struct machine *machine = frame->machine;
    uint64_t word;

    return is_presumed_in(walk, site->image, walk->callee_address) ||
           (frame_read(frame, frame->values[machine->fp] + machine->word_bytes, &word) ==
                OUTCOME_DONE &&
            is_presumed_in(walk, site->image, (word & walk->address_mask) - 1));
}

/*
 * Code without a rule may have left the frame pointer as its caller set it. Following that would
 * skip the caller, whose return address then lies between sp and the frame pointer.
 */
static bool may_lack_frame(const struct walk *walk, const struct code_site *site)
{
    const struct frame_state *frame = &walk->stepper.frame;
    uint64_t sp = frame->values[frame->machine->sp], fp = frame->values[frame->machine->fp];

    if (walk->interrupted && frameless_return(walk, site))
        return true;
    if (!frame_knows(frame, frame->machine->fp) || fp - sp >= frame->stack.size)
        return false;
    /* Stale return addresses abound in true frames. In such a file only a leaf may have none. */
    if (has_framed_neighbour(walk, site))
        fp = walk->interrupted ? MIN(fp, sp + LEAF_PUSHES_BYTES) : sp;
    return has_return_address(walk, sp, fp) &&
           unwinder_code_role(walk->unwinder, site) != ROLE_MAKES_FRAME;
}

/*
 * On x86-64 a call leaves its return address at 8 modulo 16, and a function that has made a frame
 * aligns sp again. So a return address on top at such a place is the interrupted function's own.
 */
static bool has_own_return_on_top(const struct walk *walk, const struct code_site *site)
{
    const struct frame_state *frame = &walk->stepper.frame;
    uint64_t sp = frame->values[frame->machine->sp];

    return walk->interrupted && site->kind == SITE_IMAGE && frame->machine->id == EM_X86_64 &&
           sp % 16 == 8 && frameless_return(walk, site) && has_return_address(walk, sp, sp + 1);
}

/*
 * On arm64 a call leaves the link register pointing into the function that made it. So one that
 * leads to another file is the interrupted function's own. The vdso, which may have no tables, is
 * left this way. Returns that address, or 0.
 */
static uint64_t own_return_in_link(const struct walk *walk, const struct code_site *site)
{
    if (!walk->interrupted || site->kind != SITE_IMAGE ||
        walk->stepper.frame.machine->link == NO_REGISTER)
        return 0;

    uint64_t pc = frameless_return(walk, site);

    return pc && walk->finder->find(walk->finder, pc - 1)->image != site->image ? pc : 0;
}

/* For LINK_OPTIONAL: how far sp lies below a return address that no record holds yet, or -1. */
static int32_t depth_without_frame(const struct walk *walk, const struct code_site *leaf)
{
    const struct frame_state *frame = &walk->stepper.frame;
    const struct machine *machine = frame->machine;
    uint64_t sp = frame->values[machine->sp], top;

    if (frameless_return(walk, leaf))
        return 0;

    bool has_pushed_fp = machine->link == NO_REGISTER && frame_knows(frame, machine->fp) &&
                         frame_read(frame, sp, &top) == OUTCOME_DONE &&
                         top == frame->values[machine->fp];

    return has_pushed_fp ? machine->word_bytes : -1;
}

static enum outcome step_without_row(struct walk *walk, const struct code_site *site,
                                     const struct frame_rule *rule)
{
    struct stepper *stepper = &walk->stepper;
    const struct frame_state *frame = &stepper->frame;
    const struct machine *machine = frame->machine;
    int32_t depth =
        rule->link == LINK_OPTIONAL && walk->interrupted ? depth_without_frame(walk, site) : -1;
    uint64_t word;

    if (depth >= 0) {
        struct rule_draft draft;

        rule_draft_frameless(&draft, machine, depth);
        return step_by_offsets(stepper, &draft.rule);
    }
    if (rule->link == LINK_DOUBLED && frame_knows(frame, machine->fp)) {
        enum outcome outcome =
            frame_read(frame, frame->values[machine->fp] + machine->word_bytes, &word);

        if (outcome == OUTCOME_MASKED ||
            (outcome == OUTCOME_DONE && !walk->finder->holds_code(walk->finder, word - 1)))
            step_over_record(stepper);
    }

    enum outcome outcome = step_by_frame_pointer(stepper);

    if (outcome == OUTCOME_DONE && rule->link == LINK_SKIPPING)
        array_push(&walk->out->locations, walk->finder->missing_caller);
    return outcome;
}

/* For a frame that made no call, though it has a callee: that returns to its first byte. */
static void name_by_return_address(struct walk *walk)
{
    const struct frame_state *frame = &walk->stepper.frame;

    *array_last(&walk->out->locations) =
        walk->finder->find(walk->finder, frame->values[frame->machine->pc])->location;
}

/* gcc calls a local function that never returns without a frame, and another may follow at once. */
static bool was_planted(const struct walk *walk, const struct frame_rule *rule)
{
    const struct frame_state *frame = &walk->stepper.frame;
    uint64_t sp = frame->values[frame->machine->sp];

    return rule->before_entry && !walk->interrupted &&
           !(rule->step == STEP_OFFSETS && rule->return_offset &&
             has_return_address(walk, sp, sp + 1));
}

/* Any step but the quick one. The site and the rule are copies, which outlast other look-ups. */
static bool take_rare_step(struct walk *walk, struct code_site site, struct frame_rule rule)
{
    const struct frame_state *frame = &walk->stepper.frame;
    enum outcome outcome;
    uint64_t result;

    if (was_planted(walk, &rule)) {
        name_by_return_address(walk);
        return end_walk(walk, CUT_NONE);
    }
    if (rule.step == STEP_END)
        return end_walk(walk, rule.cut);
    if (rule.step == STEP_CLONE) {
        /* The mask leaves a register that is 0 alone, so one that it dropped is the parent's. */
        outcome = frame_register(frame, REGISTER_AX, 0, &result);
        if (outcome == OUTCOME_UNKNOWN_REGISTER || (outcome == OUTCOME_DONE && !result))
            return end_walk(walk, outcome == OUTCOME_DONE ? CUT_NONE : CUT_NO_RULE);
    }
    if (rule.link == LINK_PRESUMED) {
        uint64_t caller = own_return_in_link(walk, &site);

        walk->certain_count = walk->certain_count ?: walk->out->locations.count;
        if (caller) {
            step_without_sp(&walk->stepper, caller);
            return true;
        }
        if (has_own_return_on_top(walk, &site))
            rule.link = LINK_OPTIONAL;
        else if (may_lack_frame(walk, &site))
            return end_walk(walk, CUT_NO_RULE);
    }
    if (rule.step == STEP_SIGNAL && !walk->interrupted)
        name_by_return_address(walk);
    outcome = rule.step == STEP_FRAME_POINTER
                  ? step_without_row(walk, &site, &rule)
                  : step_by_row(&walk->stepper, &rule,
                                unwinder_row(walk->unwinder, frame->machine, &site));
    return outcome == OUTCOME_DONE || fail_step(walk, &rule, outcome);
}

static bool is_stepped_by_runtime(const struct code_site *site, const struct machine *machine)
{
    const struct runtime *runtime = site->code ? site->code->runtime : NULL;

    return runtime && runtime->can_step && runtime->can_step(site->code, machine);
}

static bool take_runtime_step(struct walk *walk, const struct code_site *site,
                              const struct frame_rule *rule)
{
    struct unwound *out = walk->out;
    struct runtime_step step = {&walk->stepper, walk->finder, site->code, walk->interrupted,
                                site->location};
    bool has_caller = step.code->runtime->step(&step);
    bool is_leaf = out->locations.count == 1;

    out->leaf_is_replaced |= is_leaf && step.location != out->locations.items[0];
    /* The chain knows nothing of prologues, so it serves only where the copy ends under a call. */
    if (!has_caller && !step.cut) {
        uint32_t place = (uint32_t)out->locations.count - 1;

        walk->rule = *rule;
        out->cut = cut_at_end_of_copy(walk);
        if (!walk->interrupted && rule->link == LINK_KEPT)
            go_on_along_chain(walk, out->cut);
        if (step.location != NO_LOCATION)
            out->locations.items[place] = step.location;
    } else if (step.location != NO_LOCATION) {
        *array_last(&out->locations) = step.location;
    } else if (has_caller || !is_leaf) {
        out->stack_pointers.count = --out->locations.count;
    }
    if (!has_caller && step.cut)
        out->cut = step.cut;
    return has_caller;
}

static void walk_frames(struct walk *walk)
{
    struct frame_state *frame = &walk->stepper.frame;
    const struct machine *machine = frame->machine;
    u32_array *locations = &walk->out->locations;
    struct frame_rule rule = {0};
    uint64_t callee_sp = 0;

    walk->out->cut = CUT_BAD_FRAME;
    while (locations->count < UNWIND_MAX_FRAMES - 1) {
        uint64_t pc = frame->values[machine->pc] &= walk->address_mask;
        struct code_site *site = walk->finder->find(walk->finder, pc - !walk->interrupted);

        if (site->kind == SITE_UNMAPPED && locations->count) {
            fail_at_return_address(walk, &rule, pc, callee_sp);
            return;
        }
        walk->out->stack_pointers.items[locations->count] = frame->values[machine->sp];
        locations->items[locations->count++] = site->location;
        walk->out->stack_pointers.count = locations->count;
        walk->callee_address = walk->address;
        walk->address = pc - !walk->interrupted;
        rule = *unwinder_rule(walk->unwinder, machine, site);
        callee_sp = frame->values[machine->sp];

        if (__builtin_expect(rule.step == STEP_OFFSETS && !walk->restores_all &&
                                 (!rule.before_entry || walk->interrupted),
                             1)) {
            enum outcome outcome = step_by_offsets(&walk->stepper, &rule);

            if (outcome != OUTCOME_DONE) {
                fail_step(walk, &rule, outcome);
                return;
            }
        } else if (is_stepped_by_runtime(site, machine) ? !take_runtime_step(walk, site, &rule)
                                                        : !take_rare_step(walk, *site, rule)) {
            return;
        }
        walk->interrupted = rule.step == STEP_SIGNAL;
    }
}

/* `pc` takes the place of the sampled one, unless it is 0. */
static void walk_from(struct walk *walk, const struct machine *machine, uint64_t pc)
{
    const struct user_state *state = walk->state;
    struct frame_state *frame = &walk->stepper.frame;

    for (walk->restores_all = false;; walk->restores_all = true) {
        frame_state_init(frame, machine, state->event, state->sample);
        walk->stepper.fp_slot = FP_AS_SAMPLED;
        walk->stepper.return_slot = walk->certain_count = walk->out->locations.count = 0;
        walk->stepper.left_stack = walk->lacked_register = false;
        walk->out->leaf_is_replaced = false;
        walk->interrupted = true;
        walk->address = 0;
        if (!frame_knows(frame, machine->pc) || !frame_knows(frame, machine->sp)) {
            walk->out->cut = !(frame->dropped & register_bit(machine->pc)) ? CUT_NO_USER_STATE
                             : state->mask_in_doubt                        ? CUT_MASK_IN_DOUBT
                                                                           : CUT_NO_FILE;
            return;
        }
        frame->values[machine->pc] = pc ?: frame->values[machine->pc];
        walk_frames(walk);
        if (walk->restores_all || !walk->lacked_register || walk->out->cut == CUT_NONE)
            break;
    }
}

void unwind_stack_copy(struct unwinder *unwinder, const struct user_state *state,
                       struct code_finder *finder, struct unwound *out)
{
    const struct machine *machine = machine_of_sample(state->header, state->sample);
    struct walk walk; /* not zeroed: only known registers are read */

    array_reserve(&out->locations, UNWIND_MAX_FRAMES);
    array_reserve(&out->stack_pointers, UNWIND_MAX_FRAMES);
    out->locations.count = out->stack_pointers.count = 0;
    out->cut = CUT_NO_RULE;
    out->leaf_is_replaced = false;
    if (!machine)
        return;
    walk.unwinder = unwinder;
    walk.state = state;
    walk.finder = finder;
    walk.out = out;
    walk.address_mask = machine_address_mask(state->header);

    /*
     * For a precise event the kernel puts the event's ip among the registers of the interrupt that
     * came later, whose own pc starts the chain. Newer kernels may give the event's registers.
     */
    uint64_t chain_pc = state->chain.size ? word_at(state->chain, 0) : 0;
    uint64_t interrupt_pc = chain_pc == MASKED_WORD ? 0 : chain_pc;

    walk_from(&walk, machine, interrupt_pc);
    if (out->cut == CUT_NONE || !interrupt_pc)
        return;

    struct frame_state *frame = &walk.stepper.frame;

    frame_state_init(frame, machine, state->event, state->sample);
    if (!frame_knows(frame, machine->pc) || frame->values[machine->pc] == interrupt_pc)
        return;

    struct user_state without_chain = *state;

    without_chain.chain.size = 0;
    walk.state = &without_chain;
    walk_from(&walk, machine, 0);
    walk.state = state;
    if (out->cut != CUT_NONE)
        walk_from(&walk, machine, interrupt_pc);
}
