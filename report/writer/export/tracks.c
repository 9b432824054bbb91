#include "report/writer/export/tracks.h"

#include "format/support/hash.h"

struct sorter {
    const struct profile *profile;
    track_array *tracks;
    struct id_map numbers; /* from a thread's lifetime and process to its track, from 1 */
};

static void add_sample(void *context, const struct sample *sample)
{
    struct sorter *sorter = context;
    const struct profile_thread *thread = &sorter->profile->threads.items[sample->thread];
    uint32_t number = id_map_get(&sorter->numbers, thread->lifetime, thread->process);

    if (!number) {
        (void)array_add(sorter->tracks);
        number = (uint32_t)sorter->tracks->count;
        id_map_set(&sorter->numbers, thread->lifetime, thread->process, number);
    }

    struct track *track = &sorter->tracks->items[number - 1];

    amount_add(&track->amount, amount_of(1, sample->weight));
    array_push(&track->samples, *sample);
}

static int earliest_first(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->stack, b->stack);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct track *a = left, *b = right;
    int order = COMPARE(b->amount.weight, a->amount.weight);

    return order ? order : earliest_first(a->samples.items, b->samples.items);
}

bool tracks_load(const struct selection *selection, track_array *tracks, struct error *err)
{
    struct sorter sorter = {.profile = &selection->profile, .tracks = tracks};
    bool ok = selection_visit(selection, add_sample, &sorter, err);

    id_map_free(&sorter.numbers);
    array_each (track, tracks) {
        array_sort(&track->samples, earliest_first);
        track->thread = array_last(&track->samples)->thread;
    }
    array_sort(tracks, heaviest_first);
    return ok;
}

void tracks_free(track_array *tracks)
{
    array_each (track, tracks)
        array_free(&track->samples);
    array_free(tracks);
}

double track_count(const struct selection *selection, struct amount amount)
{
    uint64_t unit = selection->count_weight;

    return unit ? (double)amount.weight / (double)unit : (double)amount.samples;
}
