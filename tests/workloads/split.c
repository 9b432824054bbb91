/* split [MILLISECONDS]: spends that much CPU time, 60% in one function, 30% and 10% in two more. */
#include <stdlib.h>

#include "tests/workloads/burn.h"

BURNER(sixty)
BURNER(thirty)
BURNER(ten)

int main(int argc, char **argv)
{
    uint64_t total_ms = argc > 1 ? strtoull(argv[1], NULL, 10) : 1000;

    for (uint64_t done_ms = 0; done_ms < total_ms; done_ms += 250) {
        sixty(150000);
        thirty(75000);
        ten(25000);
    }
    return 0;
}
