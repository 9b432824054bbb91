/*
 * lifetimes US TOTAL_MS [equal]: a relay of threads. Once the file "go" exists, each burns US
 * microseconds in measured(): on average, or each the same. After TOTAL_MS of that, it prints the
 * milliseconds really burnt there, and exits.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/workloads/burn.h"

static uint64_t life_us, total_us, burnt_us;
static int lives_are_equal;

static uint64_t draw_life_us(void)
{
    static unsigned seed = 1;

    return lives_are_equal ? life_us : 1 + (uint64_t)rand_r(&seed) % (2 * life_us);
}

SEPARATE static void measured(uint64_t us)
{
    uint64_t start_us = thread_cpu_us(), now_us = start_us;

    for (; now_us < start_us + us; now_us = thread_cpu_us())
        for (uint64_t i = 0; i < 100000 + 30 * life_us; i++)
            __asm__ volatile("");
    burnt_us += now_us - start_us;
}

static void *run_leg(void *unused)
{
    pthread_t next;

    pthread_detach(pthread_self());
    if (burnt_us || access("go", F_OK) == 0)
        measured(draw_life_us());
    if (burnt_us >= total_us) {
        printf("%.1f\n", (double)burnt_us / 1000);
        exit(0);
    }
    while (pthread_create(&next, NULL, run_leg, NULL) != 0)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4)
        return 2;
    lives_are_equal = argc == 4;
    life_us = strtoull(argv[1], NULL, 10);
    total_us = strtoull(argv[2], NULL, 10) * 1000;
    pthread_exit(run_leg(NULL));
}
