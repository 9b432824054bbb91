#include "report/writer/page/time_axis.h"

#include <inttypes.h>

#include "format/store/schema.h"
#include "format/support/units.h"
#include "report/source/sums.h"
#include "report/writer/quote.h"

static uint64_t start_date_ns(const struct selection *selection)
{
    return selection->profile.realtime_ns + selection->start_ns;
}

/* A store's ticks count from the start of its window, and the page's must be the same. */
static uint64_t start_of_tick(const struct sources *sources, uint64_t date_ns)
{
    const struct sums *sums = sources->sums;
    uint64_t tick_ns = sources->tick_ns ?: NS_PER_S, phase_ns = 0;

    if (sums) {
        uint64_t last_ns = 0;

        /* Only the first tick's rows may have been moved, up to the profile's time 0. */
        for (size_t row = 0; row < sums->rows.count; row++)
            last_ns = MAX(last_ns, sums->rows.columns[COLUMN_TIME][row]);
        phase_ns = (sums->tables.realtime_ns + last_ns) / MINUTE_NS * MINUTE_NS % tick_ns;
    }
    return date_ns - (date_ns % tick_ns + tick_ns - phase_ns) % tick_ns;
}

struct time_axis time_axis_of(const struct report *report)
{
    const struct selection *selection = report->selection;
    const struct selection *base = report->diff ? report->diff->before : NULL;
    uint64_t zero_ns = start_date_ns(selection);

    if (base && base->total.samples && !base->filter.as_base)
        zero_ns = MIN(zero_ns, start_date_ns(base));
    return (struct time_axis){
        .selection = selection,
        .by_date = selection->sources->is_history ||
                   selection->filter.from.kind == TIME_SINCE_EPOCH ||
                   selection->filter.to.kind == TIME_SINCE_EPOCH,
        .zero_ns = start_of_tick(selection->sources, zero_ns),
    };
}

uint64_t time_axis_place(const struct time_axis *axis, const struct selection *side,
                         uint64_t time_ns)
{
    if (axis->by_date)
        time_ns += side->profile.realtime_ns;
    return time_ns - MIN(time_ns, axis->by_date ? axis->zero_ns : side->first_ns);
}

static json_t *time_json(const struct time_axis *axis, uint64_t time_ns)
{
    return json_real((double)time_axis_place(axis, axis->selection, time_ns));
}

static json_t *bound_json(const struct time_axis *axis, struct time_bound bound)
{
    if (bound.kind == TIME_OPEN)
        return json_null();
    if (bound.kind == TIME_SINCE_START)
        return time_json(axis, axis->selection->first_ns + bound.ns);
    return json_real((double)(int64_t)(bound.ns - axis->zero_ns));
}

/* At `time_ns`, so many more recordings run. */
struct edge {
    uint64_t time_ns;
    int change;
};

static int compare_edges(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;

    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(b->change, a->change);
}

static void add_gaps(const struct time_axis *axis, json_t *gaps)
{
    const struct profile *profile = &axis->selection->profile;
    ARRAY(struct edge) edges = {0};
    int64_t running = 0;

    for (size_t i = 1; i < profile->recordings.count; i++) {
        const struct profile_recording *recording = &profile->recordings.items[i];

        array_push(&edges, (struct edge){recording->start_ns, 1});
        array_push(&edges, (struct edge){recording->end_ns, -1});
        array_each (gap, &recording->health.gaps) {
            array_push(&edges, (struct edge){gap->from_ns, -1});
            array_push(&edges, (struct edge){gap->to_ns, 1});
        }
    }
    array_sort(&edges, compare_edges);
    for (size_t i = 0; i + 1 < edges.count; i++) {
        running += edges.items[i].change;
        if (running <= 0 && edges.items[i].time_ns < edges.items[i + 1].time_ns)
            json_push(gaps, json_pack("[oo]", time_json(axis, edges.items[i].time_ns),
                                      time_json(axis, edges.items[i + 1].time_ns)));
    }
    array_free(&edges);
}

void time_axis_put(const struct time_axis *axis, json_t *event)
{
    const struct selection *selection = axis->selection;
    json_t *bounds = json_put(event, "bounds", json_object());

    json_put(bounds, "from", bound_json(axis, selection->filter.from));
    json_put(bounds, "to", bound_json(axis, selection->filter.to));
    json_put(event, "start", time_json(axis, selection->start_ns));
    json_put(event, "end", time_json(axis, selection->end_ns));
    json_put(event, "originNs",
             axis->by_date ? json_sprintf("%" PRIu64, axis->zero_ns) : json_string(""));
    add_gaps(axis, json_put(event, "gaps", json_array()));
}
