/* Work that the first thread to need it does, while others wait. A zeroed struct is not done. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct once {
    atomic_bool done;
    pthread_mutex_t lock; /* all zeros is PTHREAD_MUTEX_INITIALIZER on Linux */
};

/* True for one caller, who does the work and then calls once_end(). */
static inline bool once_begin(struct once *once)
{
    if (atomic_load_explicit(&once->done, memory_order_acquire))
        return false;
    pthread_mutex_lock(&once->lock);
    if (!atomic_load_explicit(&once->done, memory_order_relaxed))
        return true;
    pthread_mutex_unlock(&once->lock);
    return false;
}

static inline void once_end(struct once *once)
{
    atomic_store_explicit(&once->done, true, memory_order_release);
    pthread_mutex_unlock(&once->lock);
}
