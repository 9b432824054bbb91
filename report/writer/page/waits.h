/* What the page knows of each wait: its kind, and who ended it. Equal descriptions are kept once.
 */
#pragma once

#include <jansson.h>

#include "report/select/selection.h"
#include "report/select/wait_stacks.h"
#include "report/writer/stack_tree.h"

/* A zeroed one is empty. */
struct page_waits {
    struct interner causes;
    struct interner wakers;        /* their names */
    u32_array call_ends, own_ends; /* for each of the page's stacks: see struct wait_stack */
};

/*
 * Returns a number from 1 for all that is known of the wait but its stack, time and length.
 * `mapper` and `parts` are of the sample's profile.
 */
uint32_t page_waits_add(struct page_waits *waits, struct stack_mapper *mapper,
                        const struct wait_stacks *parts, const struct sample *sample);

/* Appends the columns of `causes` and `waitEnds` for model/data.js, and adds the names in them to
 * `event`. */
void page_waits_put(const struct page_waits *waits, struct buffer *columns, json_t *event);
void page_waits_free(struct page_waits *waits);
