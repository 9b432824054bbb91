/*
 * Waits for a sleep, a lock and a pipe, each in a thread of that name, and prints how many
 * microseconds each thread was off the CPU by its own clocks.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int channel[2];

SEPARATE static void wait_for_sleep(void)
{
    for (int i = 0; i < 10; i++)
        usleep(20000);
}

SEPARATE static void wait_for_lock(void)
{
    if (pthread_mutex_lock(&lock) != 0)
        abort();
}

SEPARATE static void wait_for_pipe(void)
{
    char byte;

    if (read(channel[0], &byte, 1) != 1)
        abort();
}

static uint64_t off_cpu_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000 - thread_cpu_us();
}

static const struct waiter {
    const char *name;
    void (*wait)(void);
} waiters[] = {{"sleep", wait_for_sleep}, {"lock", wait_for_lock}, {"pipe", wait_for_pipe}};

static void *run(void *argument)
{
    const struct waiter *waiter = argument;

    prctl(PR_SET_NAME, waiter->name);

    uint64_t before = off_cpu_us();

    waiter->wait();

    uint64_t waited = off_cpu_us() - before;

    prctl(PR_SET_NAME, "done");
    printf("%s %llu\n", waiter->name, (unsigned long long)waited);
    return NULL;
}

int main(void)
{
    pthread_t threads[3];

    if (pipe(channel) != 0 || pthread_mutex_lock(&lock) != 0)
        return 1;
    for (int i = 0; i < 3; i++)
        if (pthread_create(&threads[i], NULL, run, (void *)&waiters[i]) != 0)
            return 1;
    usleep(400000);
    pthread_mutex_unlock(&lock);
    usleep(200000);
    if (write(channel[1], "", 1) != 1)
        return 1;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
