#include "format/support/parallel.h"

#include <sched.h>
#include <unistd.h>

#include "format/support/memory.h"

size_t usable_cores(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);

    return (size_t)MAX(count, 1);
}

struct job {
    void (*work)(void *context);
    void *context;
};

static void *run_job(void *argument)
{
    const struct job *job = argument;

    job->work(job->context);
    return NULL;
}

void parallel_run(size_t jobs, void (*work)(void *context), void *context)
{
    struct job job = {work, context};
    pthread_t *threads = memory_zeroed(jobs, sizeof *threads);
    size_t started = 0;

    while (started + 1 < jobs && pthread_create(&threads[started], NULL, run_job, &job) == 0)
        started++;
    work(context);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);
}

void turnstile_enter(struct turnstile *turnstile, size_t ticket)
{
    pthread_mutex_lock(&turnstile->lock);
    while (turnstile->next != ticket)
        pthread_cond_wait(&turnstile->turned, &turnstile->lock);
    pthread_mutex_unlock(&turnstile->lock);
}

void turnstile_leave(struct turnstile *turnstile)
{
    pthread_mutex_lock(&turnstile->lock);
    turnstile->next++;
    pthread_mutex_unlock(&turnstile->lock);
    pthread_cond_broadcast(&turnstile->turned);
}
