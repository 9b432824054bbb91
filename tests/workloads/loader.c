/*
 * loader file|memfd|thread|generate LIBRARY: loads a build of named.c, waits at the gate, and runs
 * it. "thread" does so after the main thread has exited; "generate" also maps executable memory.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "tests/workloads/gate.h"

static void require(int condition)
{
    if (!condition) {
        perror("loader");
        exit(1);
    }
}

static void *load_from_memfd(const char *path)
{
    int copy = memfd_create("library", 0), file = open(path, O_RDONLY);
    char link[32];

    require(sendfile(copy, file, NULL, 1 << 30) > 0);
    snprintf(link, sizeof link, "/proc/self/fd/%d", copy);
    return dlopen(link, RTLD_NOW);
}

static void *run(void *library)
{
    void (*work)(uint64_t) = (void (*)(uint64_t))dlsym(library, "work");

    require(work != NULL);
    work(1); /* its pages are not to be read from a file system that has since hung */
    wait_at_gate();
    work(WORK_US);
    /* Neither are those that exit() would touch. */
    _exit(0);
}

int main(int argc, char **argv)
{
    require(argc == 3);

    void *library =
        strcmp(argv[1], "memfd") == 0 ? load_from_memfd(argv[2]) : dlopen(argv[2], RTLD_NOW);
    pthread_t thread;

    require(library != NULL);
    if (strcmp(argv[1], "generate") == 0)
        require(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                MAP_FAILED);
    if (strcmp(argv[1], "thread") == 0 && pthread_create(&thread, NULL, run, library) == 0)
        pthread_exit(NULL);
    run(library);
}
