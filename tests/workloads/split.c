/* split [MILLISECONDS]: spends that much CPU time, 60% in one function, 30% and 10% in two more. */
#include <stdlib.h>

#include "tests/workloads/burn.h"

/* Short, so that a burst of interrupts, or of the host's other guests, falls on all three alike. */
enum { ROUND_US = 25000 };

BURNER(sixty)
BURNER(thirty)
BURNER(ten)

/* What one function overshoots comes off the next one's turn, so the errors do not add up. */
static inline __attribute__((always_inline)) uint64_t us_until(uint64_t deadline_us)
{
    uint64_t now_us = thread_cpu_us();

    return now_us < deadline_us ? deadline_us - now_us : 0;
}

int main(int argc, char **argv)
{
    uint64_t total_ms = argc > 1 ? strtoull(argv[1], NULL, 10) : 1000;
    uint64_t start_us = thread_cpu_us();

    for (uint64_t round_us = start_us; round_us < start_us + total_ms * 1000;
         round_us += ROUND_US) {
        sixty(us_until(round_us + ROUND_US * 6 / 10));
        thirty(us_until(round_us + ROUND_US * 9 / 10));
        ten(us_until(round_us + ROUND_US));
    }
    return 0;
}
