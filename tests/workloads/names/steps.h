/* Two levels of functions that are inlined even at -O0. Tests find the marked lines by grep. */
#pragma once

#include "tests/workloads/burn.h"

static inline __attribute__((always_inline)) uint64_t inner_step(uint64_t value)
{
    return (value * value * value + 1) % (value | 0x10001) + value; /* line of inner_step */
}

static inline __attribute__((always_inline)) uint64_t middle_step(uint64_t value)
{
    for (unsigned i = 0; i < 20000; i++)
        value = inner_step(value); /* line of middle_step */
    return value;
}
