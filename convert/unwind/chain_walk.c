/*
 * Judging the kernel's frame-pointer chain. The kernel follows the register whatever it holds, so
 * an entry is true only if the function below it keeps a frame pointer.
 */
#include "convert/unwind/chain_walk.h"

#include <elf.h>

#include "format/mask.h"

uint64_t unwind_leaf_return(struct unwinder *unwinder, const struct user_state *state,
                            struct code_finder *finder)
{
    const struct machine *machine = machine_by_id(state->header->machine);

    if (!machine || !state->chain.size)
        return 0;

    struct code_site *leaf = finder->find(finder, word_at(state->chain, 0));
    const struct frame_rule *rule = unwinder_rule(unwinder, machine, leaf);
    bool untouched = rule->link == LINK_UNTOUCHED && rule->step == STEP_OFFSETS;
    uint64_t word = 0;

    if (!untouched && rule->link != LINK_PRESUMED && rule->link != LINK_OPTIONAL)
        return 0;
    if (machine->link != NO_REGISTER) {
        struct frame_state frame;

        frame_state_init(&frame, machine, state->event, state->sample);
        frame_register(&frame, machine->link, 0, &word);
        word &= machine_address_mask(state->header);
    } else {
        bool narrow = leaf->kind == SITE_IMAGE && image_machine(leaf->image) == EM_386;
        struct cursor stack = cursor_over(state->sample->stack);

        cursor_seek(&stack, (uint64_t)((int64_t)rule->cfa_offset + rule->return_offset));
        word = narrow ? cursor_u32(&stack) : cursor_u64(&stack);
    }
    return untouched || (word && unwinder_leaf_may_lack_frame(leaf, word, finder)) ? word : 0;
}

struct chain_walk {
    const struct user_state *state;
    struct code_finder *finder;
    struct chain_position at;
    size_t length;
    uint64_t address_mask;
    struct unwound *out;
};

static uint64_t take_entry(struct chain_walk *walk)
{
    return word_at(walk->state->chain, walk->at.next++) & walk->address_mask;
}

static bool end_walk(struct chain_walk *walk, enum stack_cut cut)
{
    walk->out->cut = cut;
    return false;
}

/* Moves on to the caller of the frame that was just added, or sets the cut and returns false. */
static bool step(struct chain_walk *walk, const struct frame_rule *rule)
{
    struct chain_position *at = &walk->at;
    u32_array *locations = &walk->out->locations;
    bool hides_caller = at->interrupted && at->leaf_return;

    at->interrupted = false;
    if (hides_caller && (rule->link == LINK_UNTOUCHED || rule->link == LINK_OPTIONAL)) {
        at->address = at->leaf_return - 1;
        return true;
    }
    if (rule->link == LINK_PRESUMED && !at->certain_count)
        at->certain_count = locations->count;
    if (rule->link == LINK_UNTOUCHED || rule->link == LINK_LOST)
        return end_walk(walk, rule->cut);
    if (at->next >= walk->length && walk->state->chain_at_limit)
        return end_walk(walk, CUT_MAX_STACK);
    if (at->next >= walk->length || hides_caller)
        return end_walk(walk, CUT_NO_FRAME_POINTER);

    uint64_t entry = take_entry(walk);

    /* A table vouches for this record, and a return address of 0 marks a stack's first frame. */
    if (!entry && rule->step != STEP_FRAME_POINTER && !at->certain_count)
        return end_walk(walk, CUT_NONE);
    if (rule->link == LINK_DOUBLED && at->next < walk->length &&
        !walk->finder->holds_code(walk->finder, entry - 1))
        entry = take_entry(walk);
    if (rule->link == LINK_SKIPPING)
        array_push(locations, walk->finder->missing_caller);
    at->address = entry - 1;
    return true;
}

void chain_follow(struct unwinder *unwinder, const struct user_state *state,
                  struct chain_position position, struct code_finder *finder, struct unwound *out)
{
    const struct machine *machine = machine_by_id(state->header->machine);
    struct chain_walk walk = {state,
                              finder,
                              position,
                              state->chain.size / sizeof(uint64_t),
                              machine_address_mask(state->header),
                              out};
    u32_array *locations = &out->locations;
    const struct frame_rule *rule;
    uint64_t last = position.callee, callee;

    out->cut = CUT_MAX_STACK;
    do {
        struct code_site *site = finder->find(finder, walk.at.address);

        if (site->kind == SITE_UNMAPPED && locations->count) {
            out->cut = state->mask_in_doubt    ? CUT_MASK_IN_DOUBT
                       : walk.at.certain_count ? CUT_NO_FRAME_POINTER
                                               : CUT_BAD_FRAME;
            locations->count = walk.at.certain_count ?: locations->count;
            return;
        }
        rule = unwinder_rule(unwinder, machine, site);

        bool is_planted = rule->before_entry && !walk.at.interrupted;

        /* No call was made from there: the callee returns to the first byte. */
        if (is_planted || (rule->step == STEP_SIGNAL && !walk.at.interrupted))
            site = finder->find(finder, walk.at.address + 1);
        array_push(locations, site->location);
        if (is_planted) {
            out->cut = CUT_NONE;
            return;
        }
        callee = last;
        last = walk.at.address;
    } while (locations->count < UNWIND_MAX_FRAMES - 1 && step(&walk, rule));
    if (out->cut != CUT_NONE && unwinder_reached_start(unwinder, finder, last, callee))
        out->cut = CUT_NONE;
}

void unwind_frame_pointers(struct unwinder *unwinder, const struct user_state *state,
                           uint64_t leaf_return, struct code_finder *finder, struct unwound *out)
{
    out->locations.count = 0;
    out->cut = CUT_NO_USER_STATE;
    out->leaf_is_replaced = false;
    if (!state->chain.size)
        return;

    uint64_t pc = word_at(state->chain, 0);

    if (state->event->masked && pc == MASKED_WORD) {
        out->cut = state->mask_in_doubt ? CUT_MASK_IN_DOUBT : CUT_NO_FILE;
        return;
    }
    chain_follow(unwinder, state, (struct chain_position){pc, 1, true, leaf_return}, finder, out);
}
