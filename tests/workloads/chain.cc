// Spends its time in a destructor that runs while an exception passes, and in throwing it.
#include <stdexcept>

#include "tests/workloads/burn.h"

struct Guard {
    SEPARATE ~Guard()
    {
        for (unsigned i = 0; i < 10000; i++)
            __asm__ volatile("");
    }
};

SEPARATE void thrower()
{
    throw std::runtime_error("expected");
}

SEPARATE void guarded()
{
    Guard guard;

    thrower();
}

int main()
{
    while (thread_cpu_us() < 300000) {
        try {
            guarded();
        } catch (const std::runtime_error &) {
        }
    }
}
