#include "report/aggregate/health/health.h"

#include "format/advice.h"
#include "report/aggregate/health/warnings.h"
#include "report/source/lookup.h"

static void add_recording(struct health *health, const struct profile_health *one)
{
    struct profile_health *sum = &health->sum;

    sum->complete &= one->complete;
    sum->unfinished |= one->unfinished;
    sum->lost_is_upper_bound |= one->lost_is_upper_bound && one->samples_lost;
    sum->descendants_in_doubt |= one->descendants_in_doubt;
    sum->samples += one->samples;
    sum->samples_filtered += one->samples_filtered;
    sum->samples_lost += one->samples_lost;
    sum->samples_lost_output += MIN(one->samples_lost_output, one->samples_lost);
    sum->samples_damaged += one->samples_damaged;
    sum->duplicates += one->duplicates;
    sum->samples_unpaired += one->samples_unpaired;
    sum->side_band_lost += one->side_band_lost;
    sum->throttles += one->throttles;
    sum->throttled_ns += one->throttled_ns;
    sum->chunks_missing += one->chunks_missing;
    sum->files_missing += one->files_missing;
    sum->damaged_bytes += one->damaged_bytes;
    sum->idle_samples += one->idle_samples;
    if (one->charged_ns) {
        sum->sampled_ns += one->sampled_ns;
        sum->charged_ns += one->charged_ns;
    }
    array_each (doubt, &one->doubts)
        health->doubt_ns += doubt->to_ns - MIN(doubt->from_ns, doubt->to_ns);
}

static void add_cuts(struct health *health, const u64_array *cuts)
{
    for (size_t cut = CUT_NONE + 1; cut < cuts->count; cut++) {
        health->truncated += cuts->items[cut];
        if (cut < CUT_END)
            health->sum.cuts.items[cut] += cuts->items[cut];
    }
}

/* Profiles of version 1 count them only for each recording. */
static void count_cuts(const struct selection *selection, struct health *health)
{
    array_each (count, &selection->event->cuts)
        health->judged += *count;
    if (selection->event->cuts.count &&
        health->judged == selection->event_samples.items[selection_event_row(selection)]) {
        add_cuts(health, &selection->event->cuts);
        return;
    }
    health->judged = health->sum.samples;
    array_each (recording, &selection->profile.recordings)
        add_cuts(health, &recording->health.cuts);
}

static void count_unnamed(const struct selection *selection, struct health *health,
                          struct image_names *images)
{
    const struct profile *profile = &selection->profile;

    for (uint32_t frame = 1; frame < selection->by_frame.count; frame++) {
        enum unnamed_cause cause = frame_function(profile, frame_holder(profile, frame))->unnamed;
        struct amount amount = selection->by_frame.items[frame];

        amount_add(&health->unnamed[cause], amount);
        if (cause != NAMED)
            images[frame_function(profile, frame)->image].weights[cause] += amount.weight;
    }
}

void health_assess(const struct selection *selection, struct health *health)
{
    const struct profile *profile = &selection->profile;
    struct profile_health *sum = &health->sum;

    *health = (struct health){.sum.complete = true};
    array_extend(&sum->cuts, CUT_END);
    for (size_t i = 1; i < profile->recordings.count; i++)
        add_recording(health, &profile->recordings.items[i].health);
    count_cuts(selection, health);
    health->lost_percent = loss_percent(sum->samples_lost, sum->samples,
                                        sum->samples_filtered + sum->duplicates, sum->samples_lost);
    health->coverage = sum->charged_ns ? (double)sum->sampled_ns / (double)sum->charged_ns : -1;

    struct image_names *images = memory_zeroed(profile->images.count, sizeof *images);

    count_unnamed(selection, health, images);
    warnings_find(selection, images, health);
    free(images);
}

void health_free(struct health *health)
{
    array_each (warning, &health->warnings) {
        free(warning->problem);
        free(warning->advice);
    }
    array_free(&health->warnings);
    array_free(&health->sum.cuts);
}
