/*
 * Judging the kernel's frame-pointer chain. The kernel follows the register whatever it holds, so
 * an entry is true only if the function below it keeps a frame pointer.
 */
#include <elf.h>

#include "convert/unwind/unwinder.h"

static bool sampled_link_register(const struct machine *machine, const struct tape_event *event,
                                  const struct kernel_sample *sample, uint64_t *value)
{
    struct frame_state frame;

    frame_state_init(&frame, machine, event, sample);
    if (!frame_knows(&frame, machine->link))
        return false;
    *value = frame.values[machine->link];
    return true;
}

uint64_t unwind_leaf_return(struct unwinder *unwinder, const struct tape_header *header,
                            const struct tape_event *event, const struct kernel_sample *sample,
                            uint64_t pc, struct code_finder *finder)
{
    const struct machine *machine = machine_by_id(header->machine);
    struct code_site *leaf = finder->find(finder, pc);
    const struct frame_rule *rule = unwinder_rule(unwinder, machine, leaf);
    bool untouched = rule->link == LINK_UNTOUCHED && rule->step == STEP_OFFSETS;
    uint64_t word = 0;

    if (!machine || (!untouched && rule->link != LINK_PRESUMED))
        return 0;
    if (machine->link != NO_REGISTER) {
        if (!sampled_link_register(machine, event, sample, &word))
            return 0;
        word &= machine_address_mask(header);
    } else {
        bool narrow = leaf->kind == SITE_IMAGE && image_machine(leaf->image) == EM_386;
        struct cursor stack = cursor_over(sample->stack);

        cursor_seek(&stack, (uint64_t)((int64_t)rule->cfa_offset + rule->return_offset));
        word = narrow ? cursor_u32(&stack) : cursor_u64(&stack);
    }
    return untouched || (word && unwinder_leaf_may_lack_frame(leaf, word, finder)) ? word : 0;
}

/* libc's first frames rarely keep a frame pointer, and nothing of interest lies above them. */
static bool reached_start(struct unwinder *unwinder, struct code_finder *finder, uint64_t last,
                          uint64_t callee)
{
    return unwinder_code_role(unwinder, finder->find(finder, last)) == ROLE_THREAD_START ||
           unwinder_code_role(unwinder, finder->find(finder, callee)) == ROLE_MAIN;
}

void unwind_frame_pointers(struct unwinder *unwinder, const struct tape_header *header,
                           const struct user_chain *chain, struct code_finder *finder,
                           struct unwound *out)
{
    const struct machine *machine = machine_by_id(header->machine);
    uint64_t address_mask = machine_address_mask(header), last = 0, callee = 0;
    size_t length = MIN(chain->addresses.size / sizeof(uint64_t), UNWIND_MAX_FRAMES - 1), next = 1;
    size_t count = 0, certain = 0; /* if not 0, the frames before a presumed link was followed */

    array_reserve(&out->locations, length + 1);
    out->locations.count = 0;
    out->cut = CUT_NO_USER_STATE;
    if (!length)
        return;
    for (uint64_t address = word_at(chain->addresses, 0);;) {
        struct code_site *site = finder->find(finder, address);

        if (site->kind == SITE_UNMAPPED && count) {
            out->cut = certain ? CUT_NO_FRAME_POINTER : CUT_BAD_FRAME;
            out->locations.count = certain ? certain : count;
            return;
        }

        const struct frame_rule *rule = unwinder_rule(unwinder, machine, site);
        bool hides_caller = !count && chain->leaf_return;

        if (rule->step == STEP_SIGNAL && count)
            site = finder->find(finder, address + 1);
        out->locations.items[count++] = site->location;
        callee = last;
        last = address;
        if (hides_caller && rule->link == LINK_UNTOUCHED) {
            address = chain->leaf_return - 1;
            continue;
        }
        if (rule->link == LINK_PRESUMED && !certain)
            certain = count;
        if (rule->link == LINK_UNTOUCHED || rule->link == LINK_LOST) {
            out->cut = rule->cut;
            break;
        }
        if (next == length && chain->at_max_stack) {
            out->cut = CUT_MAX_STACK;
            break;
        }
        if (next == length || hides_caller) {
            out->cut = CUT_NO_FRAME_POINTER;
            break;
        }
        address = (word_at(chain->addresses, next++) & address_mask) - 1;
        if (rule->link == LINK_DOUBLED && next < length &&
            finder->find(finder, address)->kind == SITE_UNMAPPED)
            address = (word_at(chain->addresses, next++) & address_mask) - 1;
    }
    out->locations.count = count;
    if (out->cut != CUT_NONE && count > 1 && reached_start(unwinder, finder, last, callee))
        out->cut = CUT_NONE;
}
