#include "record/count/totals.h"

double total_share_counted(const struct total *total)
{
    const struct counter_value *sum = &total->sum;
    uint32_t type = total->event->attr.type;

    if (total->lost_its_counter)
        return 0;
    /* These two kinds never have to take turns. */
    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || !sum->enabled_ns)
        return 1;
    return MIN(1, (double)sum->running_ns * total->sharers / (double)sum->enabled_ns);
}

uint64_t total_estimate(const struct total *total)
{
    double share = total_share_counted(total);

    if (share == 0 || share == 1)
        return share ? total->sum.count : 0;
    return (uint64_t)MIN((double)total->sum.count / share + 0.5, 0x1p63);
}
