#include "report/select/interpreter_fold.h"

#include "report/source/lookup.h"

enum { BOTH_ROLES = 1 << FUNCTION_OF_LANGUAGE | 1 << FUNCTION_OF_INTERPRETER };

static uint32_t row_for(struct interpreter_fold *fold, struct profile *profile,
                        struct profile_stack stack)
{
    uint32_t row = id_map_get(&fold->row_by_caller_and_frame, stack.caller, stack.frame);

    if (!row) {
        row = (uint32_t)profile->stacks.count;
        array_push(&profile->stacks, stack);
        id_map_set(&fold->row_by_caller_and_frame, stack.caller, stack.frame, row);
    }
    return row;
}

void interpreter_fold_update(struct interpreter_fold *fold, struct profile *profile)
{
    for (; fold->functions_seen < profile->functions.count; fold->functions_seen++) {
        enum function_role role = profile->functions.items[fold->functions_seen].role;

        fold->roles |= role <= FUNCTION_OF_INTERPRETER ? 1U << role : 0;
    }
    if ((fold->roles & BOTH_ROLES) != BOTH_ROLES)
        return;
    array_extend(&fold->stacks, 1);
    /* The rows that this adds are met in their turn, and stand for themselves. */
    for (uint32_t row = (uint32_t)fold->stacks.count; row < profile->stacks.count; row++) {
        struct profile_stack stack = profile->stacks.items[row];
        struct folded_stack folded = fold->stacks.items[stack.caller];
        enum function_role role = frame_function(profile, frame_holder(profile, stack.frame))->role;

        folded.has_language |= role == FUNCTION_OF_LANGUAGE;
        if (role != FUNCTION_OF_INTERPRETER)
            folded.row =
                folded.row == stack.caller
                    ? row
                    : row_for(fold, profile, (struct profile_stack){folded.row, stack.frame});
        array_push(&fold->stacks, folded);
    }
}

void interpreter_fold_free(struct interpreter_fold *fold)
{
    array_free(&fold->stacks);
    id_map_free(&fold->row_by_caller_and_frame);
}
