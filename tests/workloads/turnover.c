/*
 * turnover pool|relay|watched-relay|forks FILE: starts and ends tasks without pause. Each takes one
 *     page fault, and adds itself to a count in FILE. A watched relay keeps its main thread.
 * turnover wait FILE N: waits until that count has grown by N.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POOL_THREADS = 16, CHILDREN = 8, PAGE_BYTES = 65536 };

static unsigned long *count;

static void *live(void *unused)
{
    char *page = mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *(volatile char *)page = 1;
    munmap(page, PAGE_BYTES);
    __atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
    return unused;
}

static void *run_leg(void *unused)
{
    pthread_t next;

    pthread_detach(pthread_self());
    live(NULL);
    while (pthread_create(&next, NULL, run_leg, NULL) != 0)
        continue;
    return unused;
}

static _Noreturn void run_pool(void)
{
    pthread_t threads[POOL_THREADS];

    for (unsigned long i = 0;; i++) {
        if (i >= POOL_THREADS)
            pthread_join(threads[i % POOL_THREADS], NULL);
        if (pthread_create(&threads[i % POOL_THREADS], NULL, live, NULL) != 0)
            exit(1);
    }
}

static _Noreturn void run_forks(void)
{
    for (unsigned long i = 0;; i++) {
        if (i >= CHILDREN)
            wait(NULL);
        if (fork() == 0)
            _exit(live(NULL) != NULL);
    }
}

int main(int argc, char **argv)
{
    int fd = argc > 2 ? open(argv[2], O_RDWR | O_CREAT, 0666) : -1;

    if (fd < 0 || ftruncate(fd, sizeof *count) != 0)
        return 2;
    count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (strcmp(argv[1], "pool") == 0)
        run_pool();
    if (strcmp(argv[1], "forks") == 0)
        run_forks();
    if (strcmp(argv[1], "relay") == 0)
        pthread_exit(run_leg(NULL));
    if (strcmp(argv[1], "watched-relay") == 0)
        for (run_leg(NULL);;)
            pause();
    for (unsigned long goal = *count + strtoul(argv[3], NULL, 10);
         __atomic_load_n(count, __ATOMIC_RELAXED) < goal;)
        usleep(500);
    return 0;
}
