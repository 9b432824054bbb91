/*
 * stalls SCENE...: plays the scenes side by side. In each, a thread of that name waits in
 * wait_for_SCENE, and end_SCENE lets it go. Prints "SCENE MICROSECONDS" for the time spent there.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

/* The barrier keeps the last call from becoming a jump. */
#define KEEP_FRAME __asm__ volatile("" ::: "memory")

enum {
    ROUNDS = 10,
    HOLD_US = 30000,
    POOL_THREADS = 20,
    CROWD_THREADS = 2000,
    SHORT_ROUNDS = 15000
};

static int64_t clock_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* The time in `wait` for which the thread was not running. */
static int64_t time_us(void (*wait)(void))
{
    int64_t start = clock_us(CLOCK_MONOTONIC) - clock_us(CLOCK_THREAD_CPUTIME_ID);

    wait();
    return clock_us(CLOCK_MONOTONIC) - clock_us(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void must(int ok)
{
    if (!ok) {
        perror("stalls");
        exit(1);
    }
}

static pthread_t start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    must(pthread_create(&thread, &attributes, run, argument) == 0);
    pthread_setname_np(thread, name);
    return thread;
}

static void *call(void *function)
{
    ((void (*)(void))function)();
    return NULL;
}

/* Each round has a new `holder`, which has posted `held` once the waiter may go ahead. */
static int64_t play_rounds(void (*wait)(void), void (*holder)(void), sem_t *held)
{
    int64_t us = 0;

    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread = start("holder", call, holder);

        if (held)
            sem_wait(held);
        us += time_us(wait);
        pthread_join(thread, NULL);
    }
    return us;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t mutex_held;

SEPARATE static void wait_for_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    KEEP_FRAME;
}

SEPARATE static void end_mutex(void)
{
    pthread_mutex_lock(&mutex);
    sem_post(&mutex_held);
    usleep(HOLD_US);
    pthread_mutex_unlock(&mutex);
    KEEP_FRAME;
}

static int64_t play_mutex(void)
{
    return play_rounds(wait_for_mutex, end_mutex, &mutex_held);
}

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int is_signalled;

SEPARATE static void wait_for_condition(void)
{
    pthread_mutex_lock(&guard);
    while (!is_signalled)
        pthread_cond_wait(&condition, &guard);
    is_signalled = 0;
    pthread_mutex_unlock(&guard);
    KEEP_FRAME;
}

SEPARATE static void end_condition(void)
{
    usleep(HOLD_US);
    pthread_mutex_lock(&guard);
    is_signalled = 1;
    pthread_mutex_unlock(&guard);
    pthread_cond_signal(&condition);
    KEEP_FRAME;
}

static int64_t play_condition(void)
{
    return play_rounds(wait_for_condition, end_condition, NULL);
}

#define BYTE_SCENE(name)                                                                           \
    static int name##_fds[2];                                                                      \
    SEPARATE static void wait_for_##name(void)                                                     \
    {                                                                                              \
        must(read(name##_fds[0], &(char){0}, 1) == 1);                                             \
    }                                                                                              \
    SEPARATE static void end_##name(void)                                                          \
    {                                                                                              \
        usleep(HOLD_US);                                                                           \
        must(write(name##_fds[1], "", 1) == 1);                                                    \
    }

BYTE_SCENE(pipe)
BYTE_SCENE(socket)
BYTE_SCENE(link)

static int64_t play_pipe(void)
{
    must(pipe(pipe_fds) == 0);
    return play_rounds(wait_for_pipe, end_pipe, NULL);
}

static int64_t play_socket(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    socket_fds[1] = socket(AF_INET, SOCK_STREAM, 0);
    must(bind(listener, &address, sizeof address) == 0 && listen(listener, 1) == 0 &&
         getsockname(listener, &address, &(socklen_t){sizeof address}) == 0 &&
         setsockopt(socket_fds[1], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
         connect(socket_fds[1], &address, sizeof address) == 0);
    socket_fds[0] = accept(listener, NULL, NULL);
    return play_rounds(wait_for_socket, end_socket, NULL);
}

/* The waiter wants a mutex, whose holder reads a pipe, whose writer sleeps. */
static pthread_mutex_t chained = PTHREAD_MUTEX_INITIALIZER;
static sem_t chained_held;

SEPARATE static void wait_for_chain(void)
{
    pthread_mutex_lock(&chained);
    pthread_mutex_unlock(&chained);
    KEEP_FRAME;
}

SEPARATE static void end_chain(void)
{
    pthread_mutex_lock(&chained);
    sem_post(&chained_held);

    pthread_t culprit = start("culprit", call, end_link);

    wait_for_link();
    pthread_mutex_unlock(&chained);
    pthread_join(culprit, NULL);
}

static int64_t play_chain(void)
{
    must(pipe(link_fds) == 0);
    return play_rounds(wait_for_chain, end_chain, &chained_held);
}

static int file_fd;

SEPARATE static void wait_for_fsync(void)
{
    must(fsync(file_fd) == 0);
}

static void write_and_sync(void)
{
    static char block[4 << 20];

    must(pwrite(file_fd, block, sizeof block, 0) > 0);
    wait_for_fsync();
}

static int64_t play_fsync(void)
{
    int64_t us = 0;

    file_fd = open(".", O_TMPFILE | O_WRONLY, 0600);
    for (int round = 0; round < 50 * ROUNDS && us < 200000; round++)
        us += time_us(write_and_sync);
    return us;
}

SEPARATE static void wait_for_sleep(void)
{
    for (int round = 0; round < 20 * ROUNDS; round++)
        usleep(HOLD_US / 20);
}

static int64_t play_sleep(void)
{
    return time_us(wait_for_sleep);
}

static pid_t child;

SEPARATE static void wait_for_child(void)
{
    must(waitpid(child, NULL, 0) == child);
}

static int64_t play_child(void)
{
    if (!(child = fork())) {
        usleep(ROUNDS * HOLD_US);
        _exit(0);
    }
    return time_us(wait_for_child);
}

static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    must(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

SEPARATE static void wait_for_cpu(void)
{
    for (int64_t end = clock_us(CLOCK_MONOTONIC) + 2 * ROUNDS * HOLD_US;
         clock_us(CLOCK_MONOTONIC) < end;)
        continue;
}

SEPARATE static void compete(void)
{
    for (int64_t end = clock_us(CLOCK_MONOTONIC) + 2 * ROUNDS * HOLD_US;
         clock_us(CLOCK_MONOTONIC) < end;)
        KEEP_FRAME;
}

static int64_t play_cpu(void)
{
    stay_on_this_cpu();

    pthread_t rivals[] = {start("rival", call, compete), start("rival", call, compete)};
    int64_t us = time_us(wait_for_cpu);

    pthread_join(rivals[0], NULL);
    pthread_join(rivals[1], NULL);
    return us;
}

/* Waits of microseconds, far below the length from which each is recorded. */
static int there[2], back[2];

SEPARATE static void wait_for_short(void)
{
    for (int round = 0; round < SHORT_ROUNDS; round++)
        must(write(there[1], "", 1) == 1 && read(back[0], &(char){0}, 1) == 1);
}

SEPARATE static void end_short(void)
{
    for (int round = 0; round < SHORT_ROUNDS; round++) {
        must(read(there[0], &(char){0}, 1) == 1);
        for (int64_t end = clock_us(CLOCK_MONOTONIC) + 50; clock_us(CLOCK_MONOTONIC) < end;)
            continue;
        must(write(back[1], "", 1) == 1);
    }
}

static int64_t play_short(void)
{
    stay_on_this_cpu();
    must(pipe(there) == 0 && pipe(back) == 0);

    pthread_t partner = start("holder", call, end_short);
    int64_t us = time_us(wait_for_short);

    pthread_join(partner, NULL);
    return us;
}

/* More waits than any budget allows, and one long one among them. */
static _Atomic int64_t crowd_us;

SEPARATE static void wait_for_crowd(void)
{
    for (int64_t end = clock_us(CLOCK_MONOTONIC) + 1500000; clock_us(CLOCK_MONOTONIC) < end;)
        usleep(20000);
}

static void join_crowd(void)
{
    crowd_us += time_us(wait_for_crowd);
}

SEPARATE static void wait_for_longest(void)
{
    usleep(2200000);
    KEEP_FRAME;
}

static int64_t play_crowd(void)
{
    static pthread_t threads[CROWD_THREADS];
    pthread_t longest = start("longest", call, wait_for_longest);

    for (int i = 0; i < CROWD_THREADS; i++)
        threads[i] = start("crowd", call, join_crowd);
    for (int i = 0; i < CROWD_THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_join(longest, NULL);
    return crowd_us;
}

/* Workers that never get work. They end with the program. */
SEPARATE static void wait_for_pool(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&has_work, &lock);
}

static int64_t play_pool(void)
{
    for (int i = 0; i < POOL_THREADS; i++)
        start("worker", call, wait_for_pool);
    return 0;
}

/* It never ends. */
static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

SEPARATE static void take_left_first(void)
{
    pthread_mutex_lock(&left);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&right);
    KEEP_FRAME;
}

SEPARATE static void take_right_first(void)
{
    pthread_mutex_lock(&right);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&left);
    KEEP_FRAME;
}

static int64_t play_deadlock(void)
{
    pthread_barrier_init(&both_hold_one, NULL, 2);
    start("left", call, take_left_first);
    pthread_join(start("right", call, take_right_first), NULL);
    return 0;
}

/* Whoever started the program ends these waits. */
SEPARATE static void wait_for_input(void)
{
    while (read(STDIN_FILENO, &(char){0}, 1) == 1)
        continue;
}

static int64_t play_input(void)
{
    return time_us(wait_for_input);
}

static const struct scene {
    const char *name;
    int64_t (*play)(void);
} scenes[] = {
    {"mutex", play_mutex},       {"condition", play_condition}, {"pipe", play_pipe},
    {"socket", play_socket},     {"chain", play_chain},         {"fsync", play_fsync},
    {"sleep", play_sleep},       {"child", play_child},         {"cpu", play_cpu},
    {"short", play_short},       {"crowd", play_crowd},         {"pool", play_pool},
    {"deadlock", play_deadlock}, {"input", play_input},
};

static void *play(void *argument)
{
    const struct scene *scene = argument;

    pthread_setname_np(pthread_self(), scene->name);
    printf("%s %lld\n", scene->name, (long long)scene->play());
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[sizeof scenes / sizeof *scenes];
    size_t count = 0;

    sem_init(&mutex_held, 0, 0);
    sem_init(&chained_held, 0, 0);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        for (int word = 1; word < argc; word++)
            if (strcmp(argv[word], scenes[i].name) == 0)
                threads[count++] = start(scenes[i].name, play, (void *)&scenes[i]);
    while (count)
        pthread_join(threads[--count], NULL);
    return 0;
}
