/*
 * soak_server SECONDS: serves made-up requests, each in a new thread, a forked child or a new
 * program. All of them fault pages in touch_page(), and the total goes to the file "touched".
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

enum { PAGES_A_REQUEST = 20, PAUSE_US = 20000 };

BURNER(compute)

static SEPARATE void touch_page(volatile char *page)
{
    *page = 1;
}

static SEPARATE void *serve(void *unused)
{
    size_t page_bytes = (size_t)getpagesize(), bytes = PAGES_A_REQUEST * page_bytes;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        abort();
    /* Fetching the function's code must not be one more fault in it. */
    (void)*(const volatile char *)touch_page;
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < bytes; offset += page_bytes)
        touch_page(pages + offset);
    munmap(pages, bytes);
    compute(500);
    return unused;
}

static void serve_in_thread(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, serve, NULL) != 0)
        abort();
    pthread_join(thread, NULL);
}

static void serve_in_child(const char *program)
{
    pid_t child = fork();
    int status = 1;

    if (child == 0) {
        if (program)
            execl(program, program, (char *)NULL);
        serve(NULL);
        _exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        abort();
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return serve(NULL) != NULL;

    time_t end = time(NULL) + strtol(argv[1], NULL, 10);
    unsigned long requests = 0;

    for (; time(NULL) < end; requests++) {
        if (requests % 3 == 0)
            serve_in_thread();
        else
            serve_in_child(requests % 3 == 1 ? NULL : argv[0]);
        usleep(PAUSE_US);
    }

    FILE *file = fopen("touched", "w");

    return !file || fprintf(file, "%lu\n", requests * PAGES_A_REQUEST) < 0 || fclose(file) != 0;
}
