/*
 * A function that was renamed, or inlined, or no longer inlined, seems to grow. But its time has
 * only moved within the call tree, and some total above it holds.
 */
#pragma once

#include "report/aggregate/diff.h"

struct moved_time;

/* `diff` has whole stacks, and outlives it. */
struct moved_time *moved_time_new(const struct diff *diff);
void moved_time_free(struct moved_time *moved);

/* Whether most of what the function gained came from code that the base has under another name. */
bool moved_time_explains(const struct moved_time *moved, const struct function_change *function);
