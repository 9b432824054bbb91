#include "report/aggregate/wake_chain.h"

#include "format/support/units.h"

/* Of a waker that waited very often, only the last waits are searched for the longest. */
enum { MAX_WAITS_SEARCHED = 64 };
/* A wait ends when its thread runs again, which is a moment after the wake-up. */
#define SLACK_NS (200 * NS_PER_US)

static uint64_t end_of(const struct single_wait *wait)
{
    return wait->start_ns + MIN(wait->facts.length_ns, UINT64_MAX - wait->start_ns);
}

static uint32_t lifetime_of(const struct wait_index *index, uint32_t thread)
{
    return index->profile->threads.items[thread].lifetime;
}

static void collect(void *context, const struct sample *sample)
{
    struct wait_index *index = context;

    if (sample->state != STATE_RUNNING && !sample->wait.sampled)
        array_push(&index->waits, single_wait_of(sample));
}

static int compare_waits(const void *first, const void *second, void *index)
{
    const struct single_wait *a = first, *b = second;

    return COMPARE(lifetime_of(index, a->thread), lifetime_of(index, b->thread))
               ?: COMPARE(end_of(a), end_of(b));
}

bool wait_index_load(struct wait_index *index, const struct selection *selection, struct error *err)
{
    uint64_t ns = 0;

    index->profile = &selection->profile;
    if (!selection_visit_with(selection, selection_event_row(selection),
                              &(struct filter){.idle = true}, collect, index, err))
        return false;
    if (index->waits.count > 1)
        qsort_r(index->waits.items, index->waits.count, sizeof *index->waits.items, compare_waits,
                index);
    array_push(&index->ns_before, 0);
    array_each (wait, &index->waits)
        array_push(&index->ns_before, ns += wait->facts.length_ns);
    return true;
}

void wait_index_free(struct wait_index *index)
{
    array_free(&index->waits);
    array_free(&index->ns_before);
}

static size_t first_ending_after(const struct wait_index *index, uint32_t lifetime, uint64_t ns)
{
    const struct single_wait *waits = index->waits.items;

    return first_index_where(i, index->waits.count,
                             (COMPARE(lifetime_of(index, waits[i].thread), lifetime)
                                  ?: COMPARE(end_of(&waits[i]), ns)) > 0);
}

static uint64_t ns_since(const struct single_wait *wait, uint64_t from_ns)
{
    return end_of(wait) - MAX(wait->start_ns, from_ns);
}

/* What kept `thread` from ending a wait sooner; NULL if it was mostly running. */
static const struct single_wait *hold_up(const struct wait_index *index, uint32_t thread,
                                         uint64_t from_ns, uint64_t to_ns)
{
    const struct single_wait *waits = index->waits.items, *longest = NULL;
    size_t first = first_ending_after(index, lifetime_of(index, thread), from_ns);
    size_t end = first_ending_after(index, lifetime_of(index, thread), to_ns + SLACK_NS);

    while (end > first && waits[end - 1].start_ns + SLACK_NS > to_ns &&
           end_of(&waits[end - 1]) > to_ns)
        end--;
    if (first >= end)
        return NULL;

    uint64_t waited_ns = ns_since(&waits[first], from_ns) + index->ns_before.items[end] -
                         index->ns_before.items[first + 1];

    if (waited_ns < (to_ns - from_ns) / 2)
        return NULL;
    longest = &waits[first];
    for (size_t i = end - MIN(end - first, MAX_WAITS_SEARCHED); i < end; i++)
        if (ns_since(&waits[i], from_ns) >= ns_since(longest, from_ns))
            longest = &waits[i];
    return longest;
}

struct wake_chain wake_chain_of(const struct wait_index *index, const struct single_wait *wait)
{
    struct wake_chain chain = {{wait}, 1};
    uint64_t from_ns = wait->start_ns;

    while (chain.count < MAX_CHAIN_WAITS && wait->facts.waker_thread) {
        from_ns = MAX(from_ns, wait->start_ns);
        wait = hold_up(index, wait->facts.waker_thread, from_ns, end_of(wait));
        if (!wait)
            break;
        chain.waits[chain.count++] = wait;
    }
    return chain;
}
