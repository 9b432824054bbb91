/* Work on several cores. */
#pragma once

#include <pthread.h>
#include <stddef.h>

/* The CPUs that this process may run on. */
size_t usable_cores(void);

/*
 * Runs `work` on up to `jobs` threads, this one among them, and waits for all. There are fewer if
 * the system refuses a thread, so each must take its tasks from a shared supply.
 */
void parallel_run(size_t jobs, void (*work)(void *context), void *context);

/* Lets threads through one at a time, in the order of their tickets, from 0. */
struct turnstile {
    pthread_mutex_t lock;
    pthread_cond_t turned;
    size_t next;
};

#define TURNSTILE_INIT                                                                             \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0                                     \
    }

void turnstile_enter(struct turnstile *turnstile, size_t ticket);
void turnstile_leave(struct turnstile *turnstile);
