/*
 * Run in a pid namespace of its own. It starts a target, whose pid it writes to the file "target".
 * Once the file "go" exists the target has short-lived children, and at once a stranger takes each
 * one's pid. Strangers take the name in $SECRET, and half of them run the program of that name.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

enum { THEFTS = 30 };

BURNER(in_child)
BURNER(in_stranger)

static void write_number(const char *path, int number)
{
    FILE *file = fopen(path, "w");

    if (!file || fprintf(file, "%d\n", number) < 0 || fclose(file) != 0)
        exit(1);
}

static _Noreturn void be_target(int orders, int answers)
{
    for (char order; read(orders, &order, 1) == 1;) {
        pid_t child = fork();

        if (child == 0) {
            in_child(1000);
            _exit(0);
        }
        waitpid(child, NULL, 0);
        if (write(answers, &child, sizeof child) < 0)
            break;
    }
    _exit(0);
}

static pid_t run_stranger(const char *secret, int runs_program)
{
    pid_t pid = fork();

    if (pid == 0) {
        prctl(PR_SET_NAME, secret);
        if (runs_program)
            execl(secret, secret, "stranger", NULL);
        in_stranger(15000);
        _exit(0);
    }
    return waitpid(pid, NULL, 0);
}

int main(int argc, char **argv)
{
    const char *secret = getenv("SECRET");
    int orders[2], answers[2];

    if (argc > 1 && argv[1]) {
        in_stranger(15000);
        return 0;
    }
    if (!secret || pipe(orders) != 0 || pipe(answers) != 0)
        return 2;

    pid_t target = fork(), child;

    if (target == 0) {
        close(orders[1]);
        be_target(orders[0], answers[1]);
    }
    write_number("target", target);
    while (access("go", F_OK) != 0)
        usleep(2000);
    for (int thefts = 0; thefts < THEFTS;) {
        if (write(orders[1], "", 1) != 1 || read(answers[0], &child, sizeof child) < 0)
            return 1;
        write_number("/proc/sys/kernel/ns_last_pid", child - 1);
        thefts += run_stranger(secret, thefts % 2) == child;
    }
    return 0;
}
