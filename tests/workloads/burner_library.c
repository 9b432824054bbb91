/* A library with one function, `burn`, which spends its time in the function given as -DNAME. */
#include "tests/workloads/burn.h"

#ifndef NAME
#define NAME in_library
#endif

BURNER(NAME)

void burn(uint64_t us);

void burn(uint64_t us)
{
    NAME(us);
    __asm__ volatile(""); /* no tail call */
}
