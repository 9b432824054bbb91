/* Merging the tables of many profiles into one, in which equal code has one row. */
#pragma once

#include "format/profile.h"
#include "format/support/hash.h"

/* Starts zeroed but for `merged`, which profile_init() has prepared. */
struct merger {
    struct profile *merged;
    struct interner events, images, files, functions, frames, cgroups;
    struct id_map stacks;
};

/*
 * Takes what `merged` lacks out of `from`, and sets `stack_rows` to the merged row of each of its
 * stacks. Merging a profile again adds nothing.
 */
void merge_code(struct merger *merger, struct profile *from, u32_array *stack_rows);

/* Moves the recordings, processes and threads out of `from`. They keep their order. */
void merge_tasks(struct merger *merger, struct profile *from);

void merger_free(struct merger *merger);
