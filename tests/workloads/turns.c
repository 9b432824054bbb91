/*
 * turns [STEPS]: two processes on one CPU pass a byte to and fro, with that much work in a round.
 * For each line of input they play for a second,
 * and print the CPU time of a round in the best tenth of it, in microseconds, and the switches
 * made.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 10 };

static double seconds_of(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    long work = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    int there[2], back[2];
    char byte = 0, line[16];
    clockid_t partner;
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) || pipe(there) || pipe(back))
        return 1;

    pid_t child = fork();

    if (!child) {
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
            for (long step = 0; step < work; step++)
                __asm__ volatile("");
        return 0;
    }
    if (clock_getcpuclockid(child, &partner))
        return 1;
    while (fgets(line, sizeof line, stdin)) {
        double best = 1;
        long switches = 0;

        for (int batch = 0; batch < BATCHES; batch++) {
            double end = seconds_of(CLOCK_MONOTONIC) + 1.0 / BATCHES;
            double spent = -seconds_of(CLOCK_PROCESS_CPUTIME_ID) - seconds_of(partner);
            long rounds = 0;

            for (; rounds % 256 || !rounds || seconds_of(CLOCK_MONOTONIC) < end; rounds++)
                if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                    return 1;
            spent += seconds_of(CLOCK_PROCESS_CPUTIME_ID) + seconds_of(partner);
            best = spent / (double)rounds < best ? spent / (double)rounds : best;
            switches += 2 * rounds;
        }
        printf("%.4f %ld\n", best * 1e6, switches);
        fflush(stdout);
    }
    return 0;
}
