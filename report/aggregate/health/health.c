#include "report/aggregate/health/health.h"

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
    sum->damaged_bytes += one->damaged_bytes;
    sum->idle_samples += one->idle_samples;
    if (one->charged_ns) {
        sum->sampled_ns += one->sampled_ns;
        sum->charged_ns += one->charged_ns;
    }
    array_each (doubt, &one->doubts)
        health->doubt_ns += doubt->to_ns - MIN(doubt->from_ns, doubt->to_ns);
    for (size_t cut = CUT_NONE + 1; cut < one->cuts.count; cut++) {
        health->truncated += one->cuts.items[cut];
        if (cut < CUT_END)
            sum->cuts.items[cut] += one->cuts.items[cut];
    }
}

static void count_unnamed(const struct selection *selection, struct health *health,
                          struct image_names *images)
{
    const struct profile *profile = &selection->profile;
    uint8_t *causes = memory_zeroed(profile->frames.count, sizeof *causes);

    for (uint32_t frame = 1; frame < profile->frames.count; frame++)
        causes[frame] = (uint8_t)frame_function(profile, frame_holder(profile, frame))->unnamed;
    for (size_t stack = 1; stack < selection->by_stack.count; stack++) {
        uint32_t frame = profile->stacks.items[stack].frame;
        struct amount amount = selection->by_stack.items[stack];

        amount_add(&health->unnamed[causes[frame]], amount);
        if (causes[frame] != NAMED)
            images[frame_function(profile, frame)->image].weights[causes[frame]] += amount.weight;
    }
    free(causes);
}

void health_assess(const struct selection *selection, struct health *health)
{
    const struct profile *profile = &selection->profile;
    struct profile_health *sum = &health->sum;

    *health = (struct health){.sum.complete = true};
    array_extend(&sum->cuts, CUT_END);
    for (size_t i = 1; i < profile->recordings.count; i++)
        add_recording(health, &profile->recordings.items[i].health);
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
