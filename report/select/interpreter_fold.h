/*
 * Leaves an interpreter's own frames out of each stack that has frames of its language. Their time
 * then counts for the function that they ran. The shorter stacks are added to the profile.
 */
#pragma once

#include "format/profile.h"
#include "format/support/hash.h"

struct folded_stack {
    uint32_t row; /* without the interpreter's frames; 0 if nothing is left */
    bool has_language;
};

/* A zeroed one folds nothing. */
struct interpreter_fold {
    ARRAY(struct folded_stack) stacks; /* empty while the profile has nothing to fold */
    struct id_map row_by_caller_and_frame;
    size_t functions_seen;
    unsigned roles; /* a bit for each that some function has */
};

/* Catches up with `profile`, whose tables may have grown since the last call. */
void interpreter_fold_update(struct interpreter_fold *fold, struct profile *profile);
void interpreter_fold_free(struct interpreter_fold *fold);

static inline bool interpreter_fold_is_needed(const struct interpreter_fold *fold)
{
    return fold->stacks.count != 0;
}

/* The row that stands for `stack` in views. */
static inline uint32_t interpreter_fold_row(const struct interpreter_fold *fold, uint32_t stack)
{
    return stack < fold->stacks.count && fold->stacks.items[stack].has_language
               ? fold->stacks.items[stack].row
               : stack;
}
