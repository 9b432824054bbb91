#include "report/history/coverage.h"

#include "format/support/text.h"
#include "format/support/units.h"

bool filter_passes_host(const struct filter *filter, const char *host, string_array labels)
{
    struct profile_recording recording = {.header = {.host = (char *)host, .labels = labels}};
    struct profile_process process = {0};
    struct profile_thread thread = {0};
    struct profile one_row = {
        .recordings = {&recording, 1}, .processes = {&process, 1}, .threads = {&thread, 1}};

    return filter_passes(filter, MATCH_HOST, MATCH_LABEL, &one_row, 0);
}

/* A time in which only other events were recorded is a gap too. */
static bool records_event(const struct tape_header *header, const struct profile_event *wanted)
{
    array_each (event, &header->events)
        if (wanted->is_wall ? event->role == EVENT_OFF_CPU
                            : !*event->name || same_string(event->name, wanted->name))
            return true;
    return !header->events.count;
}

/* A recording, or the reverse of a gap in it, begins or ends. */
struct edge {
    uint64_t time_ns;
    uint32_t recording;
    int change;
};

typedef ARRAY(struct edge) edge_array;

static int compare_edges(const void *left, const void *right)
{
    return COMPARE(((const struct edge *)left)->time_ns, ((const struct edge *)right)->time_ns);
}

static void add_edges(edge_array *edges, const struct coverage *coverage, uint64_t zero_ns,
                      struct tape_gap span, uint32_t recording, int change)
{
    uint64_t from_ns = MAX(zero_ns + span.from_ns, coverage->from_ns);
    uint64_t to_ns = MIN(zero_ns + span.to_ns, coverage->to_ns);

    if (from_ns >= to_ns)
        return;
    array_push(edges, (struct edge){from_ns, recording, change});
    array_push(edges, (struct edge){to_ns, recording, -change});
}

static void find_window(const struct selection *selection, struct coverage *coverage)
{
    const struct filter *filter = &selection->filter;
    uint64_t zero_ns = selection->profile.realtime_ns;

    coverage->from_ns = zero_ns + selection->start_ns;
    coverage->to_ns = zero_ns + selection->end_ns;
    if (filter->from.kind == TIME_SINCE_EPOCH)
        coverage->from_ns = filter->from.ns;
    if (filter->to.kind == TIME_SINCE_EPOCH)
        coverage->to_ns = MIN(filter->to.ns, MAX(coverage->to_ns, clock_ns(CLOCK_REALTIME)));
    coverage->to_ns = MAX(coverage->to_ns, coverage->from_ns);
}

/* A host that has several recordings at once counts once. */
static void sweep(struct coverage *coverage, const edge_array *edges)
{
    int *depths = memory_zeroed(coverage->host_of_recording.count, sizeof *depths);
    int *running = memory_zeroed(coverage->host_ns.count, sizeof *running);
    uint64_t hosts = 0;

    array_push(&coverage->steps, (struct coverage_step){coverage->from_ns});
    array_each (edge, edges) {
        uint32_t host = coverage->host_of_recording.items[edge->recording];
        bool host_was_on = running[host];

        running[host] -= depths[edge->recording] > 0;
        depths[edge->recording] += edge->change;
        running[host] += depths[edge->recording] > 0;
        if (host_was_on == (running[host] > 0))
            continue;
        coverage->host_ns.items[host] += host_was_on ? edge->time_ns : 0 - edge->time_ns;
        hosts = host_was_on ? hosts - 1 : hosts + 1;
        if (array_last(&coverage->steps)->time_ns != edge->time_ns)
            array_push(&coverage->steps, (struct coverage_step){edge->time_ns});
        array_last(&coverage->steps)->hosts = hosts;
    }
    free(running);
    free(depths);
}

void coverage_find(const struct selection *selection, struct coverage *coverage)
{
    const struct profile *profile = &selection->profile;
    edge_array edges = {0};

    *coverage = (struct coverage){0};
    find_window(selection, coverage);
    array_extend(&coverage->host_of_recording, profile->recordings.count);
    for (uint32_t row = 1; row < profile->recordings.count; row++) {
        const struct profile_recording *recording = &profile->recordings.items[row];

        if (!records_event(&recording->header, selection->event) ||
            !filter_passes_host(&selection->filter, recording->header.host,
                                recording->header.labels))
            continue;
        coverage->host_of_recording.items[row] =
            interner_add(&coverage->hosts, string_bytes(recording->header.host));
        add_edges(&edges, coverage, profile->realtime_ns,
                  (struct tape_gap){recording->start_ns, recording->end_ns}, row, 1);
        array_each (gap, &recording->health.gaps)
            add_edges(&edges, coverage, profile->realtime_ns, *gap, row, -1);
    }
    array_extend(&coverage->host_ns, coverage->hosts.entries.count + 1);
    array_sort(&edges, compare_edges);
    sweep(coverage, &edges);
    array_free(&edges);
}

void coverage_free(struct coverage *coverage)
{
    interner_free(&coverage->hosts);
    array_free(&coverage->host_of_recording);
    array_free(&coverage->host_ns);
    array_free(&coverage->steps);
}

static size_t step_at(const struct coverage *coverage, uint64_t time_ns)
{
    size_t next =
        first_index_where(i, coverage->steps.count, coverage->steps.items[i].time_ns > time_ns);

    return next ? next - 1 : 0;
}

struct covered coverage_within(const struct coverage *coverage, uint64_t from_ns, uint64_t to_ns)
{
    const struct coverage_step *steps = coverage->steps.items;
    struct covered covered = {0};

    for (size_t i = step_at(coverage, from_ns);
         i + 1 < coverage->steps.count && steps[i].time_ns < to_ns; i++) {
        uint64_t length_ns = MIN(steps[i + 1].time_ns, to_ns) - MAX(steps[i].time_ns, from_ns);

        covered.any_ns += steps[i].hosts ? length_ns : 0;
        covered.hosts_ns += (double)length_ns * (double)steps[i].hosts;
    }
    return covered;
}

uint64_t coverage_next(const struct coverage *coverage, uint64_t time_ns)
{
    for (size_t i = step_at(coverage, time_ns); i < coverage->steps.count; i++)
        if (coverage->steps.items[i].hosts)
            return MAX(coverage->steps.items[i].time_ns, time_ns);
    return coverage->to_ns;
}
