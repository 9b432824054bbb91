/* Burning a known amount of CPU time in a function of a known name, however busy the machine is. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline __attribute__((always_inline)) uint64_t thread_cpu_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* Spins inside the caller. The clock is read rarely enough to take under 1% of the time. */
static inline __attribute__((always_inline)) void burn_us(uint64_t us)
{
    for (uint64_t end = thread_cpu_us() + us; thread_cpu_us() < end;)
        for (unsigned i = 0; i < 300000; i++)
            __asm__ volatile("");
}

#ifdef __clang__
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa))
#endif

/* Defines `void name(uint64_t us)`. */
#define BURNER(name)                                                                               \
    SEPARATE void name(uint64_t us);                                                               \
    SEPARATE void name(uint64_t us)                                                                \
    {                                                                                              \
        burn_us(us);                                                                               \
    }
