/* The profile's tables of processes, threads and cgroups. */
#pragma once

#include "convert/resolve/sampled_thread.h"

/* Zeroed but for `profile`, it is empty. */
struct thread_table {
    struct profile *profile;
    struct interner threads, processes, lifetimes, cgroups;
};

/* The thread's row, which is added at first sight. `recording` is the row of its recording. */
uint32_t thread_table_row(struct thread_table *table, uint32_t recording,
                          const struct sampled_thread *thread);
/* What thread_table_row() was given for `row`. */
const struct sampled_thread *thread_table_at(const struct thread_table *table, uint32_t row);
void thread_table_free(struct thread_table *table);
