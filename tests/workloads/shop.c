/*
 * shop SECONDS: serves 200 requests a second. Built with -DSLOW_LOOKUP, it searches its prices from
 * the start and not by halves, as a change that looks harmless might make it.
 */
#include <stdlib.h>

#include "tests/workloads/burn.h"

enum { PRICES = 3000, ITEMS = 1000, REQUESTS_A_SECOND = 200 };

static volatile uint32_t prices[PRICES], result;

static SEPARATE uint32_t find_price(uint32_t item)
{
    uint32_t low = 0;

#ifdef SLOW_LOOKUP
    while (prices[low] < item)
        low++;
#else
    for (uint32_t high = PRICES - 1; low < high;)
        if (prices[(low + high) / 2] < item)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
#endif
    return low;
}

static SEPARATE void parse_request(void)
{
    for (uint32_t i = 0; i < 200000; i++)
        result = result * 31 + i;
}

static SEPARATE void add_up_basket(void)
{
    for (uint32_t i = 0; i < ITEMS; i++)
        result += find_price((result + i * 7919) % PRICES);
}

static SEPARATE void render_page(void)
{
    for (uint32_t i = 0; i < 300000; i++)
        result ^= result >> 3 | i;
}

int main(int argc, char **argv)
{
    struct timespec next;

    for (uint32_t i = 0; i < PRICES; i++)
        prices[i] = i;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (long left = (argc > 1 ? strtol(argv[1], NULL, 10) : 1) * REQUESTS_A_SECOND; left > 0;
         left--) {
        parse_request();
        add_up_basket();
        render_page();
        next.tv_nsec += 1000000000 / REQUESTS_A_SECOND;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    return 0;
}
