#include "report/aggregate/diff.h"

#include <math.h>

#include "format/support/text.h"
#include "report/aggregate/groups.h"
#include "report/aggregate/name_match.h"

/* The chance that an unchanged table has a row beyond noise; and the same for its total. */
#define FALSE_ALARM_CHANCE 0.01

double diff_critical_score(size_t rows)
{
    double low = 0, high = 10;

    while (high - low > 1e-3) {
        double score = (low + high) / 2;

        if (erfc(score / M_SQRT2) * (double)MAX(rows, 1) > FALSE_ALARM_CHANCE)
            low = score;
        else
            high = score;
    }
    return high;
}

/* What a weight of the base is multiplied by, so that no change means an equal weight. */
static double base_scale(const struct diff *diff)
{
    if (!diff->options.by_share || !diff->before->total.weight || !diff->after->total.weight)
        return 1;
    return (double)diff->after->total.weight / (double)diff->before->total.weight;
}

static double sample_weight(struct amount amount, const struct selection *selection)
{
    return amount_typical_weight(amount) ?: amount_typical_weight(selection->total) ?: 1;
}

/* Half a sample is taken off the difference, because counts are whole. */
static double deviance(double count, double expected)
{
    count += copysign(fmin(0.5, fabs(expected - count)), expected - count);
    return count > 0 ? 2 * count * log(count / expected) : 0;
}

/*
 * How many standard deviations the two are apart. This is the likelihood-ratio test of two Poisson
 * counts, which holds for few samples and unequal rates. Samples of uneven weight, as waits are,
 * count as the fewer even ones that would vary as much.
 */
static double noise_score(const struct diff *diff, struct amount before, struct amount after)
{
    double before_count = (double)before.weight / sample_weight(before, diff->before);
    double after_count = (double)after.weight / sample_weight(after, diff->after);
    double before_unit = sample_weight(before, diff->before) * base_scale(diff);
    double after_unit = sample_weight(after, diff->after);
    double weight = (before_count + after_count) / (1 / before_unit + 1 / after_unit);

    if (!weight)
        return 0;

    double ratio =
        deviance(before_count, weight / before_unit) + deviance(after_count, weight / after_unit);

    return sqrt(fmax(ratio, 0));
}

double diff_weight_change(const struct diff *diff, const struct change *change)
{
    return (double)change->after.weight - (double)change->before.weight * base_scale(diff);
}

struct change diff_change(const struct diff *diff, struct amount before, struct amount after)
{
    struct change change = {
        .before = before,
        .after = after,
        .has_verdict = diff->has_verdicts,
        .share_points =
            selection_percent(diff->after, after) - selection_percent(diff->before, before),
    };

    if (before.weight)
        change.growth_percent =
            100 * diff_weight_change(diff, &change) / ((double)before.weight * base_scale(diff));
    else if (after.weight)
        change.growth_percent = INFINITY;
    change.beyond_noise = diff->has_verdicts &&
                          fabs(change.growth_percent) > diff->options.noise_percent &&
                          noise_score(diff, before, after) > diff->critical_score;
    return change;
}

bool change_is_growth(const struct change *change)
{
    return change->growth_percent > 0;
}

const char *change_verdict(const struct change *change)
{
    if (!change->beyond_noise)
        return change->has_verdict ? "noise" : "none";
    return change_is_growth(change) ? "grew" : "shrank";
}

int change_compare(const struct diff *diff, const struct change *a, const struct change *b)
{
    if (a->beyond_noise != b->beyond_noise)
        return COMPARE(b->beyond_noise, a->beyond_noise);
    /* What grew is what a reader is looking for, even where its share came out of the others'. */
    if (a->beyond_noise && change_is_growth(a) != change_is_growth(b))
        return COMPARE(change_is_growth(b), change_is_growth(a));
    return COMPARE(fabs(diff_weight_change(diff, b)), fabs(diff_weight_change(diff, a)));
}

static int compare_functions(const void *first, const void *second, void *diff)
{
    const struct function_change *a = first, *b = second;
    int order = change_compare(diff, &a->change, &b->change);

    order = order ? order : strcmp(a->image, b->image);
    return order ? order : strcmp(a->symbol, b->symbol);
}

struct groups diff_groups(const struct diff *diff)
{
    struct groups groups = {{{diff->after, diff->before}, diff->names, diff->options.inlines}};

    groups_add_field(&groups, FIELD_IMAGE, true);
    groups_add_field(&groups, FIELD_SYMBOL, true);
    groups_add_up(&groups);
    return groups;
}

static void compare_each_function(struct diff *diff)
{
    struct groups groups = diff_groups(diff);

    diff->critical_score = diff_critical_score(groups_end(&groups) - 1);
    for (uint32_t group = 1; group < groups_end(&groups); group++) {
        const struct cell *labels = groups_labels(&groups, group);
        const struct measure *own = &groups.own.items[group];

        array_push(&diff->functions,
                   (struct function_change){labels[0].text, labels[1].text, group,
                                            diff_change(diff, own->base, own->amount)});
    }
    if (diff->functions.count)
        qsort_r(diff->functions.items, diff->functions.count, sizeof *diff->functions.items,
                compare_functions, diff);
    groups_free(&groups);
}

bool diff_compare(const struct selection *before, const struct selection *after,
                  struct diff_options options, struct diff *diff, struct error *err)
{
    *diff = (struct diff){before, after, options, .critical_score = diff_critical_score(1)};
    if (!same_string(before->event->name, after->event->name))
        return fail(err, "cannot compare different events: the base has %s, and the profile %s",
                    before->event->name, after->event->name) ||
               fail_advice(err, "record both with the same --events, or choose with --event.");
    diff->has_verdicts = !selection_failed_status(before) && !selection_failed_status(after) &&
                         before->total.samples && after->total.samples;
    diff->names = name_match_new(&before->profile, &after->profile);
    diff->total = diff_change(diff, before->total, after->total);
    compare_each_function(diff);
    return true;
}

void diff_free(struct diff *diff)
{
    name_match_free(diff->names);
    array_free(&diff->functions);
}

const char *diff_base_image_name(const struct diff *diff, uint32_t image)
{
    return name_match_image(diff->names, &diff->before->profile, image);
}

const char *diff_symbol_name(const struct diff *diff, const struct selection *selection,
                             uint32_t function)
{
    return name_match_function(diff->names, &selection->profile, function);
}
