#include "report/history/scale.h"

#include <math.h>

#include "report/history/coverage.h"

double selection_recorded_ns(const struct selection *selection)
{
    const struct sums *sums = selection->sources->sums;
    struct coverage coverage;

    if (sums && sums->hosts_ns)
        return sums->hosts_ns;
    coverage_find(selection, &coverage);

    double recorded_ns = coverage_in_all(&coverage).hosts_ns;

    coverage_free(&coverage);
    return recorded_ns;
}

/* What rounding takes from one amount goes to the next, or small counts would all become 0. */
static void scale_amount(struct amount *amount, double factor, double *carry)
{
    double exact = (double)amount->weight * factor + *carry;

    if (!amount->weight)
        return;
    amount->weight = (uint64_t)fmin(fmax(round(exact), 0), (double)INT64_MAX);
    amount->squares *= factor * factor;
    *carry = exact - (double)amount->weight;
}

void selection_scale(struct selection *selection, double factor)
{
    double bucket_carry = 0, frame_carry = 0;

    array_each (bucket, &selection->buckets)
        scale_amount(&bucket->amount, factor, &bucket_carry);
    array_each (amount, &selection->by_frame)
        scale_amount(amount, factor, &frame_carry);
    scale_amount(&selection->total, factor, &(double){0});
    scale_amount(&selection->whole, factor, &(double){0});
}
