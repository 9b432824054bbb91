#include "convert/summary.h"

#include "format/support/text.h"
#include "format/support/units.h"

enum { MAX_LISTED_IMAGES = 8, MAX_LISTED_OMISSIONS = 5 };
#define LISTED_PERCENT 1.0

const char *summary_file_to_blame(const struct recording *recording)
{
    return recording->damaged_file ?: recording->unfinished_file ?: recording->file_before_hole ?: recording->source;
}

bool summary_is_whole(const struct recording *recording, struct error *err)
{
    const struct profile_health *health = &recording->health;
    struct buffer faults = {0};

    if (health->damaged_bytes)
        buffer_printf(&faults, ", %s cannot be read", format_size(health->damaged_bytes).text);
    if (health->chunks_missing)
        buffer_printf(&faults, ", %s chunk%s missing", format_count(health->chunks_missing).text,
                      health->chunks_missing == 1 ? " is" : "s are");
    if (health->samples_damaged)
        buffer_printf(&faults, ", %s sample%s lost", format_count(health->samples_damaged).text,
                      health->samples_damaged == 1 ? " is" : "s are");
    if (recording->first_fault)
        buffer_printf(&faults, "; %s", recording->first_fault);

    const char *blamed = summary_file_to_blame(recording),
               *unfinished = recording->unfinished_file ?: recording->source;

    if (faults.size)
        error_set(err, 0, false, "%s is damaged%s:%s", blamed,
                  health->unfinished && same_string(blamed, unfinished) ? " and unfinished" : "",
                  buffer_string(&faults) + 1);
    else if (health->unfinished)
        error_set(err, 0, false,
                  "%s is unfinished: its recorder was killed or still runs, or the file was cut",
                  blamed);
    else if (health->files_missing)
        error_set(
            err, 0, false,
            "the recording has a hole: %s of its rotated files %s missing, the first after %s",
            format_count(health->files_missing).text, health->files_missing == 1 ? "is" : "are",
            blamed);

    bool whole = !faults.size && !health->unfinished && !health->files_missing;

    buffer_free(&faults);
    return whole;
}

void summary_warn(const struct recording *recording, const struct console *console)
{
    const struct profile_health *health = &recording->health;
    size_t omission_count;
    const struct bundle_omission *omissions = bundle_omissions(recording->bundle, &omission_count);
    struct error fault;

    if (!summary_is_whole(recording, &fault))
        console_warn(console, "%s. All that is whole was converted.", fault.cause);
    if (health->doubts.count)
        console_warn(console,
                     "%s lacks side-band records, so some code is named only where a snapshot "
                     "confirms it; see " RPT_NAME " --info.",
                     recording->source);
    if (health->duplicates)
        console_detail(console, "removed %s samples of threads that were covered twice.",
                       format_count(health->duplicates).text);
    size_t listed = console->verbose ? omission_count : MIN(omission_count, MAX_LISTED_OMISSIONS);

    for (size_t i = 0; i < listed; i++)
        console_note(console, "the bundle left out %s: %s", omissions[i].path, omissions[i].reason);
    if (listed < omission_count)
        console_note(console, "it left out %zu more; --verbose lists them.",
                     omission_count - listed);
}

struct nameless {
    uint32_t image;
    uint64_t samples;
};

static int compare_hottest_first(const void *left, const void *right)
{
    const struct nameless *a = left, *b = right;

    return COMPARE(b->samples, a->samples) ?: COMPARE(a->image, b->image);
}

static void list_nameless_images(const struct assembly *assembly, uint64_t busy_samples,
                                 const struct console *console)
{
    const struct profile *profile = &assembly->profile;
    struct nameless *images = memory_zeroed(profile->images.count, sizeof *images);

    for (size_t node = 1; node < assembly->samples_by_node.count; node++) {
        const struct profile_frame *frame =
            &profile->frames.items[profile->stacks.items[node].frame];
        const struct profile_function *function = &profile->functions.items[frame->function];

        if (function->unnamed && *or_empty(profile->images.items[function->image].advice)) {
            images[function->image].image = function->image;
            images[function->image].samples += assembly->samples_by_node.items[node];
        }
    }
    qsort(images, profile->images.count, sizeof *images, compare_hottest_first);
    for (size_t i = 0; i < MIN(profile->images.count, MAX_LISTED_IMAGES) && images[i].samples;
         i++) {
        const struct profile_image *image = &profile->images.items[images[i].image];
        double percent =
            100.0 * (double)images[i].samples / (double)MAX(busy_samples, images[i].samples);

        if (percent >= LISTED_PERCENT)
            console_note(console, "%.1f%% of the samples are in %s and have no name. %s", percent,
                         image->name, image->advice);
    }
    free(images);
}

static void explain_cut_stacks(const struct profile *profile, const struct console *console)
{
    uint64_t cuts[CUT_END] = {0}, cut_count = 0;
    double percent_each = 100.0 / (double)MAX(profile->sample_count, 1);
    enum stack_cut commonest = CUT_NONE;

    array_each (recording, &profile->recordings)
        for (size_t cut = CUT_NONE + 1; cut < MIN(recording->health.cuts.count, CUT_END); cut++)
            cuts[cut] += recording->health.cuts.items[cut];
    for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_END; cut++) {
        cut_count += cuts[cut];
        commonest = cuts[cut] > cuts[commonest] ? cut : commonest;
    }
    if ((double)cut_count * percent_each <= CUT_WARNING_PERCENT)
        return;
    console_note(console, "the outer callers are cut from %s stack%s (%.1f%%):",
                 format_count(cut_count).text, plural(cut_count), (double)cut_count * percent_each);
    for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_END; cut++)
        if (cut == commonest || (double)cuts[cut] * percent_each >= CUT_CAUSE_PERCENT)
            console_note(console, "  %.1f%% because %s. %s", (double)cuts[cut] * percent_each,
                         stack_cut_reason(cut), profile_cut_advice(profile, cut));
}

void summary_print(const struct assembly *assembly, const char *output, bool for_report,
                   const struct console *console)
{
    const struct profile *profile = &assembly->profile;
    uint64_t lost = 0, idle = 0;
    char *word = text_shell_word(output);

    array_each (recording, &profile->recordings) {
        lost += recording->health.samples_lost + recording->health.samples_damaged;
        idle += recording->health.idle_samples;
    }
    list_nameless_images(assembly, profile->sample_count - idle, console);
    explain_cut_stacks(profile, console);
    if (for_report)
        console_note(console, "converted %s sample%s (%s lost)%s%s.",
                     format_count(profile->sample_count).text, plural(profile->sample_count),
                     format_count(lost).text, same_string(output, "-") ? "" : " to ",
                     same_string(output, "-") ? "" : output);
    else
        console_note(console, "wrote %s sample%s (%s lost) to %s. Next: " RPT_NAME " --symbols %s",
                     format_count(profile->sample_count).text, plural(profile->sample_count),
                     format_count(lost).text, same_string(output, "-") ? "standard output" : output,
                     word);
    free(word);
}
