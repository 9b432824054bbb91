/* Follows a wait to its cause: the waker may have been waiting itself, and so may its waker. */
#pragma once

#include "report/select/selection.h"

/* One wait. Threads and stacks are rows of the selection's profile. */
struct single_wait {
    uint64_t start_ns;
    struct amount amount;
    uint32_t thread, stack, cpu;
    struct wait_facts facts;
};

static inline struct single_wait single_wait_of(const struct sample *sample)
{
    return (struct single_wait){sample->time_ns, sample->amount, sample->thread,
                                sample->stack,   sample->cpu,    sample->wait};
}

enum { MAX_CHAIN_WAITS = 8 };

/* Each wait but the first is one in which the waker of the wait before it was held up. */
struct wake_chain {
    const struct single_wait *waits[MAX_CHAIN_WAITS];
    size_t count;
};

/* The waits of all threads, whatever the selection's filter. A zeroed index is empty. */
struct wait_index {
    const struct profile *profile;
    ARRAY(struct single_wait) waits; /* by thread, and then by time */
    u64_array ns_before;             /* the length of all waits before each, and before the end */
};

/* `index` needs wait_index_free() even after a failure. */
bool wait_index_load(struct wait_index *index, const struct selection *selection,
                     struct error *err);
void wait_index_free(struct wait_index *index);

/*
 * The chain goes on while the waker spent at least half of the wait in waits of its own, and then
 * with the longest of those. It points to `wait` and into the index.
 */
struct wake_chain wake_chain_of(const struct wait_index *index, const struct single_wait *wait);
