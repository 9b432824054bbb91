/*
 * spender ROUNDS [wait]: allocates and writes known numbers of bytes, from a thread and from a
 * child too. With "wait", it first waits for input.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

static char secret[4096] = "QQQQQQQQQQQQQQQQQQQQQQQQ";
static int rounds, null_fd;
static void *volatile kept;

SEPARATE static void allocate(size_t bytes)
{
    kept = malloc(bytes);
}

SEPARATE static void spend(size_t bytes)
{
    void *volatile memory = malloc(bytes);

    free(memory);
    if (write(null_fd, secret, bytes) < 0)
        exit(1);
}

#define SPENDER(name, bytes)                                                                       \
    SEPARATE static void *name(void *unused)                                                       \
    {                                                                                              \
        for (int round = 0; round < rounds; round++)                                               \
            spend(bytes);                                                                          \
        return unused;                                                                             \
    }

SPENDER(spend_small, 24)
SPENDER(spend_in_thread, 1000)
SPENDER(spend_in_child, 300)

SEPARATE static void spend_once(void)
{
    allocate(1 << 30);
    free(kept);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int status;

    rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    null_fd = open("/dev/null", O_WRONLY);
    if (argc > 2 && getchar() == EOF)
        return 1;
    pthread_create(&thread, NULL, spend_in_thread, NULL);
    spend_small(NULL);
    spend_once();
    pthread_join(thread, NULL);
    if (!fork())
        _exit(spend_in_child(NULL) != NULL);
    return wait(&status) < 0 || status;
}
