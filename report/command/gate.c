#include "report/command/gate.h"

#include <math.h>

#include "format/advice.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "report/aggregate/moved_time.h"

enum { MIN_SAMPLES = 100, MAX_LOST_PERCENT = 5, MAX_FUNCTIONS_NAMED = 5 };

static bool check_side(const struct selection *selection, const struct health *health,
                       struct error *err)
{
    const char *path = selection_name(selection);
    const struct profile_health *sum = &health->sum;
    double lost_percent = health->lost_percent;
    const struct tape_header *header = &array_last(&selection->profile.recordings)->header;

    if (selection_failed_status(selection))
        return fail(err, "cannot compare: the command of %s failed, with status %u", path,
                    selection_failed_status(selection)) ||
               fail_advice(err, "it may not have done all its work; record a run that succeeds.");
    if (!sum->complete)
        return fail(err, "cannot compare: %s is incomplete", path) ||
               fail_advice(err, "record it again; '" RPT_NAME " --info' says what is missing.");
    if (lost_percent > MAX_LOST_PERCENT)
        return fail(err, "cannot compare: %s lost %.1f%% of its samples", path, lost_percent) ||
               fail_advice(err, "record it again with %s.", advice_for_fewer_samples(header));
    if (selection->total.samples < MIN_SAMPLES)
        return fail(err, "cannot compare: %s has too few samples (%s selected, and %d are needed)",
                    path, format_count(selection->total.samples).text, MIN_SAMPLES) ||
               fail_advice(err, "record for longer, or with %s.", advice_for_more_samples(header));
    return true;
}

static bool leaves_out_kernel(const struct selection *selection)
{
    array_each (recording, &selection->profile.recordings)
        array_each (event, &recording->header.events)
            if (event->exclude_kernel && same_string(event->name, selection->event->name))
                return true;
    return false;
}

static bool check_comparable(const struct report *report, struct error *err)
{
    const struct diff *diff = report->diff;

    if (!check_side(diff->before, report->base_health, err) ||
        !check_side(diff->after, report->health, err))
        return false;
    return leaves_out_kernel(diff->before) == leaves_out_kernel(diff->after) ||
           fail(err, "cannot compare: only one of the two has samples of the kernel") ||
           fail_advice(err, "record both as the same user, with the same --events.");
}

static bool exceeds(const struct change *change, double limit_percent)
{
    return change->beyond_noise && change->growth_percent > limit_percent;
}

static void tell_growth(const struct console *console, const char *name,
                        const struct change *change, double limit_percent)
{
    if (isinf(change->growth_percent))
        console_warn(console, "%s is new, with %s samples.", name,
                     format_count(change->after.samples).text);
    else
        console_warn(console, "%s grew by %.1f%%, and the limit is %g%%.", name,
                     change->growth_percent, limit_percent);
}

/* The least growth of the total that sampling would not explain, up to a doubling. */
static double least_visible_percent(const struct diff *diff)
{
    struct diff of_total = *diff;
    struct amount before = diff->before->total, after = diff->after->total;
    double sample_weight = (double)MAX(after.weight, 1) / (double)after.samples;
    int percent = 1;

    of_total.critical_score = diff_critical_score(1);
    of_total.options = (struct diff_options){0};
    for (; percent < 100; percent++) {
        double weight = (double)before.weight * (1 + percent / 100.0);
        struct amount grown = {(uint64_t)(weight / sample_weight), (uint64_t)weight,
                               weight * amount_typical_weight(after)};

        if (diff_change(&of_total, before, grown).beyond_noise)
            break;
    }
    return percent;
}

/* Returns how many grew. */
static size_t tell_functions(const struct diff *diff, double limit_percent,
                             const struct console *console)
{
    struct moved_time *moved = moved_time_new(diff);
    size_t count = 0, moved_count = 0;

    array_each (function, &diff->functions) {
        if (!exceeds(&function->change, limit_percent))
            continue;
        if (!moved_time_explains(moved, function)) {
            if (count++ < MAX_FUNCTIONS_NAMED)
                tell_growth(console, function->symbol, &function->change, limit_percent);
        } else if (moved_count++ < MAX_FUNCTIONS_NAMED) {
            console_note(console, "%s only took over the time of code that was renamed or inlined.",
                         function->symbol);
        }
    }
    if (count > MAX_FUNCTIONS_NAMED)
        console_warn(console, "%zu more grew; see --symbols.", count - MAX_FUNCTIONS_NAMED);
    moved_time_free(moved);
    return count;
}

bool gate_check(const struct report *report, double limit_percent, const struct console *console,
                bool *grew, struct error *err)
{
    const struct diff *diff = report->diff;

    if (!check_comparable(report, err))
        return false;
    if (exceeds(&diff->total, limit_percent))
        tell_growth(console, "the total", &diff->total, limit_percent);

    size_t count = tell_functions(diff, limit_percent, console);

    *grew = count || exceeds(&diff->total, limit_percent);
    if (*grew)
        return true;
    console_note(console, "nothing grew by over %g%%, beyond noise.", limit_percent);
    if (least_visible_percent(diff) > limit_percent)
        console_note(
            console,
            "here, growth under %.0f%% counts as noise; to see less, record for longer, "
            "or with %s.",
            least_visible_percent(diff),
            advice_for_more_samples(&array_last(&diff->after->profile.recordings)->header));
    return true;
}
