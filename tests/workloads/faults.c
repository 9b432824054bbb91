/*
 * faults calm|pool|relay|children [now]: eight lanes of work step on until SIGUSR1, or with `now`
 * not at all. Then each takes 5,000 page faults, a hundred at a step, and the program ends.
 *
 * calm: a lane is one thread. pool: it starts a thread for each step. relay: each thread starts its
 * successor and exits. children: it starts a process for each step.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef STEP_US
#define STEP_US 300
#endif

enum { LANES = 8, STEPS = 50, PAGES = 100, STACK_BYTES = 64 << 10 };

struct lane {
    char *pages;
    int steps_left;
    _Alignas(16) char stack[STACK_BYTES];
};

static struct lane lanes[LANES];
static const char *mode;
static size_t page_bytes;
static atomic_int counting;
static sem_t finished;

static int step(void *argument)
{
    struct lane *lane = argument;

    usleep(STEP_US);
    if (counting) {
        for (size_t page = 0; page < PAGES; page++)
            lane->pages[page * page_bytes] = 1;
        madvise(lane->pages, PAGES * page_bytes, MADV_DONTNEED);
        lane->steps_left--;
    }
    return 0;
}

static void *step_in_thread(void *lane)
{
    step(lane);
    return NULL;
}

static pthread_t start_thread(void *(*run)(void *), struct lane *lane)
{
    pthread_attr_t attributes;
    pthread_t thread;

    /* Small stacks stay in the C library's cache, so a new thread takes no faults of its own. */
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 * STACK_BYTES);
    if (pthread_create(&thread, &attributes, run, lane) != 0)
        abort();
    pthread_attr_destroy(&attributes);
    return thread;
}

static void *run_lane(void *argument)
{
    struct lane *lane = argument;

    pthread_detach(pthread_self());
    while (lane->steps_left) {
        if (strcmp(mode, "pool") == 0)
            pthread_join(start_thread(step_in_thread, lane), NULL);
        else if (strcmp(mode, "children") == 0) /* sharing memory, so that nothing is copied */
            waitpid(clone(step, lane->stack + STACK_BYTES, CLONE_VM | SIGCHLD, lane), NULL, 0);
        else
            step(lane);
        if (strcmp(mode, "relay") == 0) {
            start_thread(run_lane, lane);
            return NULL;
        }
    }
    sem_post(&finished);
    return NULL;
}

int main(int argc, char **argv)
{
    sigset_t go;
    int number;

    mode = argc > 1 ? argv[1] : "calm";
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    sem_init(&finished, 0, 0);
    for (struct lane *lane = lanes; lane < lanes + LANES; lane++) {
        lane->steps_left = STEPS;
        lane->pages = mmap(NULL, PAGES * page_bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(lane->pages, PAGES * page_bytes, MADV_NOHUGEPAGE);
        start_thread(run_lane, lane);
    }
    puts("ready");
    fflush(stdout);
    if (argc < 3)
        sigwait(&go, &number);
    counting = 1;
    for (int i = 0; i < LANES; i++)
        sem_wait(&finished);
    return 0;
}
