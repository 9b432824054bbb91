#include "report/aggregate/health/warnings.h"

#include <math.h>

#include "format/advice.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"

enum {
    LOST_PERCENT = 1,
    COVERAGE_PERCENT = 90,
    SHORT_THREAD_COVERAGE_PERCENT = 98,
    COVERAGE_SLACK_SAMPLES = 3, /* a run's first and last periods are never whole */
    COVERAGE_SLACK_MS = 40,     /* /proc counts user and system time in ticks of 10 ms */
    UNNAMED_PERCENT = 10,
    CAUSE_PERCENT = 1, /* for one cause of missing names to be mentioned */
    THROTTLED_PERCENT = 1,
    UNKNOWN_WAIT_PERCENT = 1,
    MAX_IMAGES_NAMED = 3,
    MAX_NOTES_ABOVE_A_TABLE = 5,
};

/* Takes `problem`. */
static struct warning *warn(struct health *health, const char *kind, bool minor, char *problem,
                            const char *advice)
{
    array_push(&health->warnings, (struct warning){kind, problem, string_copy(advice), minor});
    return array_last(&health->warnings);
}

/* The same, and it takes `advice` too. */
static struct warning *warn_with_own(struct health *health, const char *kind, bool minor,
                                     char *problem, char *advice)
{
    struct warning *warning = warn(health, kind, minor, problem, advice);

    free(advice);
    return warning;
}

/* Advice is about how it was recorded. Of several recordings, the last stands for all. */
static const struct tape_header *header_of(const struct selection *selection)
{
    return &array_last(&selection->profile.recordings)->header;
}

static bool is_of_tapes(const struct selection *selection)
{
    return !strstr(header_of(selection)->recorder, "perf");
}

static char *describe_damage(const struct profile_health *sum)
{
    struct buffer text = {0};

    buffer_put_string(&text, "The tape is damaged or incomplete:");
    if (sum->damaged_bytes)
        buffer_printf(&text, " %s unreadable,", format_size(sum->damaged_bytes).text);
    if (sum->chunks_missing)
        buffer_printf(&text, " %s chunk%s missing,", format_count(sum->chunks_missing).text,
                      plural(sum->chunks_missing));
    if (sum->samples_damaged)
        buffer_printf(&text, " at least %s sample%s lost,", format_count(sum->samples_damaged).text,
                      plural(sum->samples_damaged));
    text.data[text.size - 1] = '.';
    return buffer_take_string(&text);
}

static void warn_of_damage(struct health *health)
{
    const struct profile_health *sum = &health->sum;
    bool damaged = sum->samples_damaged || sum->chunks_missing || sum->damaged_bytes;

    if (sum->unfinished)
        warn(health, "unfinished", false,
             string_copy("The recording is incomplete: the recorder was killed or is still "
                         "running, or the file was cut short."),
             "What it holds is right, but its end is missing. Stop the recorder with Ctrl-C or "
             "SIGTERM, and copy the whole file.");
    if (damaged)
        warn(health, "damaged", false, describe_damage(sum),
             "The rest is right. Copy the tape again if you can; '" CONV_NAME
             " --check' verifies it.");
    if (sum->files_missing)
        warn(health, "missing_files", false,
             string_printf("The recording has a hole: %s of its rotated files %s missing.",
                           format_count(sum->files_missing).text,
                           sum->files_missing == 1 ? "is" : "are"),
             "The rest is right. Give " CONV_NAME " all the files from the first to the last.");
    if (!sum->complete && !sum->unfinished && !damaged && !sum->side_band_lost &&
        !sum->files_missing)
        warn(health, "incomplete", false, string_copy("The recording is incomplete."),
             "'" RPT_NAME " --info' says how it ended.");
}

/* The events share their rings, so a loss is not of any one. */
static void warn_of_losses(const struct selection *selection, struct health *health)
{
    const struct profile_health *sum = &health->sum;
    const struct {
        uint64_t count;
        const char *cause, *advice;
    } losses[] = {
        {sum->samples_lost - sum->samples_lost_output, "the kernel's rings were full",
         "Record with a larger --ring-size, or with"},
        {sum->samples_lost_output, "the output was too slow",
         "Write the tape to a faster disk or pipe, or record with"},
    };

    for (size_t i = 0; i < COUNT_OF(losses); i++)
        if (losses[i].count)
            warn_with_own(health, "lost", health->lost_percent <= LOST_PERCENT,
                          string_printf("%s%s sample%s%s (%.1f%%) lost, because %s.",
                                        sum->lost_is_upper_bound ? "Up to " : "",
                                        format_count(losses[i].count).text, plural(losses[i].count),
                                        selection->profile.events.count > 2 ? " of all events" : "",
                                        loss_percent(losses[i].count, sum->samples,
                                                     sum->samples_filtered + sum->duplicates,
                                                     sum->samples_lost),
                                        losses[i].cause),
                          string_printf("%s %s.", losses[i].advice,
                                        advice_for_fewer_samples(header_of(selection))));
}

static void warn_of_doubt(const struct selection *selection, struct health *health)
{
    const struct profile_health *sum = &health->sum;
    uint64_t from_ns = UINT64_MAX, to_ns = 0, zero_ns = selection->first_ns;

    array_each (recording, &selection->profile.recordings) {
        array_each (doubt, &recording->health.doubts) {
            from_ns = MIN(from_ns, doubt->from_ns);
            to_ns = MAX(to_ns, MIN(doubt->to_ns, recording->end_ns));
        }
    }
    if (from_ns != UINT64_MAX || sum->side_band_lost) {
        from_ns = from_ns == UINT64_MAX ? zero_ns : MAX(from_ns, zero_ns);
        to_ns = to_ns ? MAX(to_ns, from_ns) : selection->last_ns;
        warn(health, "doubt", false,
             string_printf("Records of processes and mappings were lost, so the time from %.2f s "
                           "to %.2f s is in doubt.",
                           (double)(from_ns - zero_ns) / 1e9, (double)(to_ns - zero_ns) / 1e9),
             is_of_tapes(selection)
                 ? "Only names that a snapshot confirms are given. Leave that time out with "
                   "--time, or record again with a larger --ring-size."
                 : "perf writes one CPU after the other, so mappings may lie behind the cut. Code "
                   "that may have been replaced has no name. Convert the whole file.");
    }
    if (sum->descendants_in_doubt)
        warn(health, "descendants", false,
             string_copy("Descendants of the target may be missing: records of forks were lost."),
             "Record with --cgroup or --system-wide, which need no such records.");
}

static void warn_of_throttling(const struct selection *selection, struct health *health)
{
    const struct profile_health *sum = &health->sum;
    uint64_t whole_ns = sum->sampled_ns ? sum->sampled_ns + sum->throttled_ns
                                        : selection->last_ns - selection->first_ns;

    if (sum->throttles)
        warn_with_own(
            health, "throttled", percent_of(sum->throttled_ns, whole_ns) < THROTTLED_PERCENT,
            string_printf("The kernel throttled sampling %s time%s, for %s in all.",
                          format_count(sum->throttles).text, plural(sum->throttles),
                          format_duration(sum->throttled_ns).text),
            string_printf("Record with %s, or raise the sysctl kernel.perf_event_max_sample_rate.",
                          advice_for_fewer_samples(header_of(selection))));
}

static const char *coverage_advice(const struct health *health, bool inherited)
{
    const struct profile_health *sum = &health->sum;

    if (percent_of(sum->samples_lost + sum->samples_damaged, sum->samples) > LOST_PERCENT)
        return "The lost samples account for some or all of it.";
    if (percent_of(sum->throttled_ns, sum->charged_ns) > THROTTLED_PERCENT)
        return "The throttling accounts for some or all of it.";
    if (inherited)
        return "Inherited events miss threads and processes that live for only a few periods. "
               "Record as root or with CAP_PERFMON (--method cpu), or at a higher rate.";
    return "The rest ran with interrupts off, or while a hypervisor held the CPU. Record with "
           "-e cycles, where the CPU has it.";
}

static void warn_of_coverage(const struct selection *selection, struct health *health)
{
    const struct profile_health *sum = &health->sum;
    uint64_t period_ns = sum->samples ? sum->sampled_ns / sum->samples : NS_PER_MS;
    double percent = 100 * health->coverage;
    bool inherited = false;

    array_each (recording, &selection->profile.recordings)
        inherited |= recording->header.method == ATTACH_INHERIT && recording->health.charged_ns;
    if (!selection->event->counts_time || selection->event->off_cpu || percent < 0 ||
        percent >= (inherited ? SHORT_THREAD_COVERAGE_PERCENT : COVERAGE_PERCENT))
        return;
    warn(health, "coverage",
         percent >= COVERAGE_PERCENT ||
             sum->charged_ns - sum->sampled_ns <
                 COVERAGE_SLACK_SAMPLES * period_ns + COVERAGE_SLACK_MS * NS_PER_MS,
         string_printf("Coverage is %.0f%%: the samples stand for %s of the %s of CPU time that "
                       "the kernel charged%s.",
                       floor(percent), format_duration(sum->sampled_ns).text,
                       format_duration(sum->charged_ns).text,
                       inherited ? ", so short threads are under-sampled" : ""),
         coverage_advice(health, inherited));
}

struct image_share {
    const struct profile_image *image;
    uint64_t weight;
};

static int compare_shares(const void *first, const void *second)
{
    const struct image_share *a = first, *b = second;
    int order = COMPARE(b->weight, a->weight);

    order = order ? order : strcmp(a->image->name, b->image->name);
    return order ? order : strcmp(a->image->advice, b->image->advice);
}

static void warn_of_one_cause(const struct selection *selection, const struct image_names *images,
                              struct health *health, enum unnamed_cause cause, bool minor)
{
    const struct profile *profile = &selection->profile;
    uint64_t total = selection->total.weight;
    size_t count = profile->images.count;
    struct image_share *shares = memory_zeroed(count, sizeof *shares);
    struct buffer list = {0};

    for (size_t i = 0; i < count; i++)
        shares[i] = (struct image_share){&profile->images.items[i], images[i].weights[cause]};
    qsort(shares, count, sizeof *shares, compare_shares);
    for (size_t i = 0; i < MIN(count, MAX_IMAGES_NAMED); i++)
        if (!i || percent_of(shares[i].weight, total) >= CAUSE_PERCENT)
            buffer_printf(&list, "%s%s %.1f%%", i ? ", " : "", shares[i].image->name,
                          percent_of(shares[i].weight, total));

    const struct profile_image *first = shares[0].image;
    /* An image's advice is about its own file, and starts with the cause. */
    bool has_advice = *first->advice && cause != UNNAMED_IN_DOUBT && cause != UNNAMED_REPLACED;
    char *advice = has_advice ? string_printf("%s: %s", first->name, first->advice)
                              : string_copy(unnamed_causes[cause].advice);

    warn(health, "unnamed", minor,
         string_printf("%.1f%% of the samples have no name (%s)%s%s.",
                       percent_of(health->unnamed[cause].weight, total), buffer_string(&list),
                       has_advice ? "" : ", because ",
                       has_advice ? "" : unnamed_causes[cause].problem),
         advice);
    free(advice);
    free(shares);
    buffer_free(&list);
}

static void warn_of_missing_names(const struct selection *selection,
                                  const struct image_names *images, struct health *health)
{
    uint64_t total = selection->total.weight;
    bool many = percent_of(total - health->unnamed[NAMED].weight, total) >= UNNAMED_PERCENT;

    for (enum unnamed_cause cause = NAMED + 1; cause < UNNAMED_END; cause++) {
        bool surprising = cause == UNNAMED_WRONG_FILE || cause == UNNAMED_DAMAGED_FILE;
        bool small = percent_of(health->unnamed[cause].weight, total) < CAUSE_PERCENT;

        if (health->unnamed[cause].samples)
            warn_of_one_cause(selection, images, health, cause, small || !(many || surprising));
    }
}

static void warn_about_callers(const struct selection *selection, struct health *health)
{
    const struct profile *profile = &selection->profile;
    const struct profile_health *sum = &health->sum;
    bool many = percent_of(health->truncated, health->judged) > CUT_WARNING_PERCENT;
    bool flat = profile->recordings.count > 1;

    for (size_t i = 1; i < profile->recordings.count; i++)
        flat &= profile->recordings.items[i].header.call_graph == CALL_GRAPH_NONE;
    if (flat)
        warn(health, "note", false, string_copy("No call stacks were recorded."),
             "Record without --call-graph none to see callers.")
            ->about_callers = true;
    for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_END; cut++) {
        uint64_t count = sum->cuts.items[cut];
        double percent = percent_of(count, health->judged);

        if (count)
            warn(health, "truncated", !many || percent < CUT_CAUSE_PERCENT,
                 string_printf("%s stack%s (%.1f%%) truncated, because %s.",
                               format_count(count).text, plural(count), percent,
                               stack_cut_reason(cut)),
                 profile_cut_advice(profile, cut))
                ->about_callers = true;
    }
}

static void warn_of_unknown_waits(const struct selection *selection, struct health *health)
{
    uint64_t unknown_ns = 0;

    array_each (bucket, &selection->buckets)
        if (bucket->state == STATE_UNKNOWN)
            unknown_ns += bucket->amount.weight;
    if (unknown_ns)
        warn(health, "unknown_waits",
             percent_of(unknown_ns, selection->total.weight) < UNKNOWN_WAIT_PERCENT,
             string_printf("%s of waiting (%.1f%%) is of unknown state: its records are missing, "
                           "and the thread may have run in between.",
                           format_duration(unknown_ns).text,
                           percent_of(unknown_ns, selection->total.weight)),
             "Record fewer processes, or with a larger --ring-size, so that no switch is lost.");
}

static void warn_of_repeats(const struct selection *selection, struct health *health)
{
    struct id_map seen = {0};
    bool repeated = false;

    array_each (recording, &selection->profile.recordings) {
        uint32_t extent = (uint32_t)hash_pair(recording->start_ns, recording->health.samples);

        repeated |= recording->id && id_map_get(&seen, recording->id, extent);
        id_map_set(&seen, recording->id, extent, true);
    }
    id_map_free(&seen);
    if (repeated)
        warn(health, "repeated", false,
             string_copy("A recording is in several of these profiles, and counts each time."),
             "Name it once, or give all the tapes to one " CONV_NAME ".");
}

static void add_notes(const struct selection *selection, struct health *health)
{
    struct interner seen = {0};

    array_each (recording, &selection->profile.recordings) {
        array_each (note, &recording->header.notes) {
            size_t count = seen.entries.count;

            if (interner_add(&seen, string_bytes(*note)) > count)
                warn(health, "note",
                     count >= MAX_NOTES_ABOVE_A_TABLE || note_is_about_privileges(*note),
                     string_copy(*note), "");
        }
    }
    interner_free(&seen);
    if (selection->mixed_rate_weight)
        warn(health, "note", false,
             string_copy("The recordings have different rates, so percentages are by weight and "
                         "not by samples."),
             "");
}

void warnings_find(const struct selection *selection, const struct image_names *images,
                   struct health *health)
{
    warn_of_damage(health);
    warn_of_repeats(selection, health);
    warn_of_losses(selection, health);
    warn_of_doubt(selection, health);
    warn_of_throttling(selection, health);
    warn_of_coverage(selection, health);
    warn_of_unknown_waits(selection, health);
    warn_of_missing_names(selection, images, health);
    warn_about_callers(selection, health);
    add_notes(selection, health);
}
