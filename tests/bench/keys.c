/*
 * keys "KEY..." COMMAND...: runs the command on a terminal of 120 by 40, and presses each key once
 * the screen has come to rest. For the start and for each key, it prints the milliseconds to the
 * first and to the last byte of the answer.
 */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/support/units.h"

enum { REST_MS = 700, PATIENCE_MS = 20000 };

static void time_answer(int terminal, const char *name, uint64_t start_ns)
{
    struct pollfd screen = {terminal, POLLIN};
    uint64_t first_ns = 0, last_ns = 0;
    char data[1 << 16];

    while (poll(&screen, 1, first_ns ? REST_MS : PATIENCE_MS) > 0 &&
           read(terminal, data, sizeof data) > 0) {
        last_ns = now_ns();
        first_ns = first_ns ?: last_ns;
    }
    if (!first_ns) {
        fprintf(stderr, "keys: no answer to %s\n", name);
        exit(EXIT_FAILURE);
    }
    printf("%s %.2f %.2f\n", name, (double)(first_ns - start_ns) / 1e6,
           (double)(last_ns - start_ns) / 1e6);
}

int main(int argc, char **argv)
{
    uint64_t start_ns = now_ns();
    int terminal;
    pid_t pid = argc > 2 ? forkpty(&terminal, NULL, NULL, &(struct winsize){40, 120}) : -1;

    if (pid < 0)
        return EXIT_FAILURE;
    if (!pid) {
        setenv("TERM", "xterm-256color", 1);
        execvp(argv[2], argv + 2);
        _exit(EXIT_FAILURE);
    }
    time_answer(terminal, "start", start_ns);
    for (const char *key; (key = strsep(&argv[1], " "));) {
        const char *bytes = strcmp(key, "Enter") == 0 ? "\r" : key;

        start_ns = now_ns();
        if (write(terminal, bytes, strlen(bytes)) < 0)
            return EXIT_FAILURE;
        time_answer(terminal, key, start_ns);
    }
    kill(pid, SIGTERM);
    waitpid(pid, NULL, 0);
    return EXIT_SUCCESS;
}
