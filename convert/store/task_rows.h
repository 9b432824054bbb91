/* A profile's threads as the store's tasks. Threads of a process that share a name are one task. */
#pragma once

#include "convert/store/batch.h"
#include "format/profile.h"

struct task_rows {
    const struct profile *profile;
    struct store_batch *batch;
    u64_array ids;       /* by thread */
    u32_array tids;      /* by thread; SEVERAL_TASKS where it has namesakes */
    u32_array instances; /* by process: tells apart those with one pid and one name */
    struct buffer row;
};

/* With `keeps_tids`, namesakes stay apart. `profile` has one recording. */
void task_rows_init(struct task_rows *tasks, const struct profile *profile, bool keeps_tids,
                    struct store_batch *batch);
void task_rows_free(struct task_rows *tasks);

/* Puts the thread's task into the batch for that day. */
void task_rows_add(struct task_rows *tasks, uint32_t thread, uint32_t day);
