/* Functions that share a name with another, here or in namesake.c. Each burns its own share. */
#include "tests/workloads/burn.h"

enum { UNIT_US = 50000 };

extern "C" void run_other_file(uint64_t us);

SEPARATE void scale(int units)
{
    burn_us(uint64_t{UNIT_US} * units);
}

SEPARATE void scale(double units)
{
    burn_us(static_cast<uint64_t>(UNIT_US * units));
}

SEPARATE void solve()
{
#pragma omp parallel num_threads(1)
    burn_us(uint64_t{UNIT_US} * 3);
    burn_us(UNIT_US);
}

extern "C" SEPARATE void prepare(uint64_t us)
{
    burn_us(us);
}

int main()
{
    scale(1);
    scale(2.0);
    solve();
    prepare(UNIT_US);
    run_other_file(uint64_t{UNIT_US} * 2);
}
