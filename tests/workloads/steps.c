/*
 * steps STEP...: does each in turn, so that a test can say what happens when.
 *   wait:FILE, touch:FILE       waits for the file; creates it
 *   first:MS, second:MS         burns CPU time in the function of that name
 *   faults:N, maps:N            takes N page faults; makes and drops N executable mappings
 *   threads:N                   starts N threads that sleep
 *   leave:                      the main thread exits, and another does the remaining steps
 *   hide:                       makes the process not dumpable
 *   signals:                    counts stop signals until 300 ms after the first; exits with 40 + N
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

BURNER(first)
BURNER(second)

static volatile sig_atomic_t signal_count;

static void count_signal(int number)
{
    signal_count += number != 0;
}

static _Noreturn void count_signals(void)
{
    signal(SIGINT, count_signal);
    signal(SIGTERM, count_signal);
    signal(SIGHUP, count_signal);
    close(creat("ready", 0666));
    for (int waited_ms = 0; waited_ms<300; waited_ms += signal_count> 0)
        usleep(1000);
    exit(40 + signal_count);
}

static void map_pages(uint64_t count, int protection)
{
    while (count--) {
        char *page = mmap(NULL, 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (protection & PROT_WRITE)
            *(volatile char *)page = 1;
        munmap(page, 1);
    }
}

static void *sleep_for_ever(void *unused)
{
    while (pause())
        continue;
    return unused;
}

static void start_threads(uint64_t count, void *(*run)(void *), void *argument)
{
    pthread_attr_t small;
    pthread_t thread;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    while (count--)
        if (pthread_create(&thread, &small, run, argument) != 0)
            exit(1);
}

static bool is(const char *step, const char *name)
{
    return strncmp(step, name, strlen(name)) == 0;
}

static void *take_steps(void *words)
{
    for (char **step = words; *step; step++) {
        const char *value = *step + strcspn(*step, ":") + 1;
        uint64_t number = strtoull(value, NULL, 10);

        if (is(*step, "wait:")) {
            while (access(value, F_OK) != 0)
                usleep(2000);
        } else if (is(*step, "touch:")) {
            close(creat(value, 0666));
        } else if (is(*step, "first:")) {
            first(number * 1000);
        } else if (is(*step, "second:")) {
            second(number * 1000);
        } else if (is(*step, "faults:")) {
            map_pages(number, PROT_WRITE);
        } else if (is(*step, "maps:")) {
            map_pages(number, PROT_EXEC);
        } else if (is(*step, "threads:")) {
            start_threads(number, sleep_for_ever, NULL);
        } else if (is(*step, "leave:")) {
            start_threads(1, take_steps, step + 1);
            pthread_exit(NULL);
        } else if (is(*step, "hide:")) {
            prctl(PR_SET_DUMPABLE, 0);
        } else if (is(*step, "signals:")) {
            count_signals();
        } else {
            exit(2);
        }
    }
    exit(0);
}

int main(int argc, char **argv)
{
    take_steps(argv + (argc > 0));
}
