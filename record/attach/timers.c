#include "record/attach/timers.h"

#include "format/support/units.h"

enum { CANDIDATES = 100, MAX_PHASES = 8 };

/* How much longer than a round period a timer's is. */
#define MIN_STRETCH 1.01
#define MAX_STRETCH 1.02

/* The rates at which programs like to run their loops. These stand for their fractions too. */
static const double round_rates_hz[] = {60, 100, 120, 250, 1000, 1024, 4000, 10000};

/*
 * An interrupt delays the program, which can pull work that follows no clock into step with any
 * one timer. That takes hold above about 1,000 Hz, so there each timer gets a part of the rate,
 * and the others' interrupts push the work out of step with it.
 */
static const double parts_of_a_high_rate[MAX_TIMERS - 1] = {0.311, 0.269, 0.227};

/*
 * Of a timer whose period is `turns` of a loop: how soon its samples spread over the loop. Near 0
 * if it keeps coming back to a few points.
 */
static double spread(double turns)
{
    double least = 1;

    for (int phases = 1; phases <= MAX_PHASES; phases++) {
        double advance = phases * turns, whole = (double)(uint64_t)(advance + 0.5);

        /* A timer that is much faster than the loop covers it within one turn. */
        if (whole > 0)
            least = MIN(least, phases * MAX(advance - whole, whole - advance));
    }
    return least;
}

/* The period a little above `wanted_ns` that is furthest from all round ones, and `round_ns`. */
static uint64_t odd_period_ns(double wanted_ns, double round_ns)
{
    double best_ns = wanted_ns, best_spread = -1;

    for (int i = 0; i < CANDIDATES; i++) {
        double ns = wanted_ns * (MIN_STRETCH + (MAX_STRETCH - MIN_STRETCH) * i / CANDIDATES);
        double least = spread(ns / round_ns);

        for (size_t j = 0; j < COUNT_OF(round_rates_hz); j++)
            least = MIN(least, spread(ns * round_rates_hz[j] / (double)NS_PER_S));
        if (least > best_spread) {
            best_spread = least;
            best_ns = ns;
        }
    }
    return (uint64_t)best_ns;
}

void timers_choose(struct attach_event *event, struct tape_event *described,
                   enum attach_method method)
{
    double period_ns = (double)event->attr.sample_period, rest = 1;

    /* Beyond an hour no recording has samples enough to be in step. */
    if (described->role != EVENT_SAMPLING || !tape_event_counts_time(described) ||
        described->period > 3600 * NS_PER_S)
        return;
    if (method == ATTACH_INHERIT) {
        event->attr.sample_period = described->period = odd_period_ns(period_ns, period_ns);
        return;
    }

    size_t count = described->period < NS_PER_MS ? COUNT_OF(parts_of_a_high_rate) : 1;

    for (size_t i = 0; i < count; i++) {
        double part = count > 1 ? parts_of_a_high_rate[i] : 1;

        event->timers_ns[i] = odd_period_ns(period_ns / part, period_ns);
        rest -= period_ns / (double)event->timers_ns[i];
    }
    event->timers_ns[count] = (uint64_t)(period_ns / rest);
}
