/* A static function with the name of another file's. */
#include "tests/workloads/burn.h"

SEPARATE static void prepare(uint64_t us)
{
    burn_us(us);
}

void run_other_file(uint64_t us);

void run_other_file(uint64_t us)
{
    prepare(us);
}
