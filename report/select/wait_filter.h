/* The part of a sample filter that deals with waits: their kinds, their wakers, and idleness. */
#pragma once

#include "report/select/idle_waits.h"
#include "report/select/selection.h"
#include "report/select/wait_stacks.h"
#include "report/source/inputs.h"

/* Zeroed, it is ready for its first input. */
struct wait_filter {
    struct wait_stacks stacks; /* of the merged profile */
    struct idle_waits idle;    /* of the current input */
    const struct profile *profile;
    const struct input *input;
    uint32_t event;
};

/* The columns that the functions below read. */
#define WAIT_COLUMNS (ALL_COLUMNS | (FIELD_BIT(WAIT_FIELD_END) - FIELD_BIT(0)))

/* `event` is the input's row. With `finds_idle`, it reads all the input's samples once. */
void wait_filter_prepare(struct wait_filter *filter, const struct profile *merged,
                         const struct input *input, uint32_t event, bool finds_idle);
void wait_filter_free(struct wait_filter *filter);

/* Notes in the block what each wait is, while it still has the input's rows. */
void wait_filter_judge(const struct wait_filter *filter, struct sample_block *block);

/* These read a block that was judged. */
struct wait_facts wait_facts_at(const struct sample_block *block, size_t row);

/* A wait that was left out for being idle has its stack in the second. */
enum { JUDGED_KIND = WAIT_FIELD_END, JUDGED_IDLE };

static inline enum wait_kind wait_kind_at(const struct sample_block *block, size_t row)
{
    return (enum wait_kind)block->fields[JUDGED_KIND][row];
}

static inline bool wait_is_idle_at(const struct sample_block *block, size_t row)
{
    return block->fields[JUDGED_IDLE][row];
}
