/* lives CASE [ARGUMENT...]: processes and threads whose lives are easy to get wrong. */
#include <dlfcn.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

#ifndef NAME
#define NAME own_code
#endif

enum { UNIT_US = 150000 };

BURNER(NAME)
BURNER(first_owner)
BURNER(second_owner)

static void check(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

/* Loads a burner_library, and prints where its code lies. */
static void *load(const char *path, void (**burn)(uint64_t us))
{
    void *library = dlopen(path, RTLD_NOW);

    check(library != NULL, path);
    *(void **)burn = dlsym(library, "burn");
    printf("%p\n", *(void **)burn);
    fflush(stdout);
    return library;
}

static void move_to_nth_cpu(const cpu_set_t *allowed, int n)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    n %= CPU_COUNT(allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, allowed) && n-- == 0)
            CPU_SET(cpu, &one);
    check(sched_setaffinity(0, sizeof one, &one) == 0, "sched_setaffinity");
}

/* A B: the child runs two units in A, after its parent has put B there, run one unit and exited. */
static void fork_and_remap(char **arguments)
{
    void (*burn)(uint64_t);
    void *library = load(arguments[0], &burn);
    int parent_alive[2];
    char byte;

    check(pipe(parent_alive) == 0, "pipe");
    if (fork() == 0) {
        close(parent_alive[1]);
        check(read(parent_alive[0], &byte, 1) == 0, "read");
        burn(2 * UNIT_US);
        return;
    }
    dlclose(library);
    load(arguments[1], &burn);
    burn(UNIT_US);
}

/* A B: one unit in A, then two in B, at the same address and on another CPU. */
static void swap_libraries(char **arguments)
{
    cpu_set_t allowed;

    check(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "sched_getaffinity");
    for (int i = 0; i < 2; i++) {
        void (*burn)(uint64_t);

        move_to_nth_cpu(&allowed, 1 - i);

        void *library = load(arguments[i], &burn);

        burn((i + 1) * UNIT_US);
        dlclose(library);
    }
}

/* UNITS [COMMAND...] */
static void burn_and_exec(char **arguments)
{
    NAME(strtoull(arguments[0], NULL, 10) * UNIT_US);
    if (arguments[1])
        check(execvp(arguments[1], arguments + 1) == 0, arguments[1]);
}

static void *work_when_told(void *path)
{
    while (access(path, F_OK) != 0)
        usleep(1000);
    NAME(2 * UNIT_US);
    return NULL;
}

/* FILE: the main thread exits at once, and another works when FILE exists. */
static void outlive_main_thread(char **arguments)
{
    pthread_t worker;

    check(pthread_create(&worker, NULL, work_when_told, arguments[0]) == 0, "pthread_create");
    pthread_exit(NULL);
}

static void *work_as(void *name)
{
    check(prctl(PR_SET_NAME, name) == 0, "prctl");
    NAME(UNIT_US / 3);
    return NULL;
}

/* NAME...: a thread for each name, and the main thread takes the last. */
static void name_threads(char **arguments)
{
    for (; arguments[1]; arguments++) {
        pthread_t thread;

        check(pthread_create(&thread, NULL, work_as, arguments[0]) == 0, "pthread_create");
        pthread_join(thread, NULL);
    }
    work_as(arguments[0]);
}

/* In a pid namespace of its own: two children in turn, with one pid. */
static void reuse_pid(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 2; i++) {
        pid_t wanted = 500;
        struct clone_args args = {
            .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
        long child = syscall(SYS_clone3, &args, sizeof args);

        check(child >= 0, "clone3");
        if (child == 0) {
            (i ? second_owner : first_owner)((i + 1) * UNIT_US);
            _exit(0);
        }
        check(wait(NULL) == wanted, "the child's pid");
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } cases[] = {
        {"fork-and-remap", fork_and_remap}, {"swap-libraries", swap_libraries},
        {"burn-and-exec", burn_and_exec},   {"outlive-main-thread", outlive_main_thread},
        {"name-threads", name_threads},     {"reuse-pid", reuse_pid},
    };

    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
