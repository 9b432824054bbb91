#include "report/command/history_side.h"

#include <sys/stat.h>

#include "format/support/text.h"
#include "format/tape_folder.h"
#include "report/history/coverage.h"
#include "report/history/missing.h"
#include "report/history/scale.h"
#include "report/history/views.h"
#include "report/source/choose.h"

#define DAY_NS (86400 * NS_PER_S)

void history_side_free(struct history_side *side)
{
    tape_history_free(&side->tapes);
    array_free(&side->labels);
    free(side->window_text);
    free(side->base_text);
}

bool history_side_take_folder(struct history_side *side, const char *folder, bool was_named,
                              const struct settings *settings, bool *taken, struct error *err)
{
    const struct history_options *options = &settings->history;
    bool has_date = settings->filter.from.kind == TIME_SINCE_EPOCH ||
                    settings->filter.to.kind == TIME_SINCE_EPOCH;
    struct tape_listing listing = {0};
    struct stat status;

    *taken = false;
    if (same_string(folder, "-") || stat(folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
        (settings->sessions | settings->base_sessions) != SESSION_CURRENT)
        return true;

    bool ok = tape_folder_list(folder, was_named, &listing, err);

    *taken = ok && listing.has_dated_tapes &&
             (has_date || history_has_base(options) || settings->view == &timeline_view ||
              !(listing.has_profiles || listing.has_default_tape));
    if (*taken)
        ok = tape_history_add(&side->tapes, folder, &listing.paths, &settings->console, err);
    string_array_free(&listing.paths);
    return ok;
}

static bool has_label_key(const pattern_array *labels, const char *label)
{
    size_t length = strcspn(label, "=");

    array_each (other, labels)
        if (strcspn(other->text, "=") == length && strncmp(other->text, label, length) == 0)
            return true;
    return false;
}

/* The base keeps the labels of other keys, as where both sides are of one service. */
static void choose_base_hosts(struct history_side *side, const struct filter *base)
{
    const pattern_array *hosts = &base->wanted[MATCH_HOST], *labels = &base->wanted[MATCH_LABEL];
    struct filter *filter = &side->filter;

    if (hosts->count == 1 && same_string(hosts->items[0].text, "*"))
        filter->unwanted[MATCH_HOST] = filter->wanted[MATCH_HOST];
    if (hosts->count)
        filter->wanted[MATCH_HOST] = *hosts;
    array_each (label, &filter->wanted[MATCH_LABEL])
        if (!has_label_key(labels, label->text))
            array_push(&side->labels, *label);
    array_each (label, labels)
        array_push(&side->labels, *label);
    filter->wanted[MATCH_LABEL] = side->labels;
}

void history_side_choose_hosts(struct history_side *side, const struct settings *settings)
{
    const struct filter *base = &settings->history.base;
    struct filter *filter = &side->filter;
    bool names_key = false;

    *filter = settings->filter;
    if (side->is_base) {
        choose_base_hosts(side, base);
        return;
    }
    /* What is not named is the rest. */
    array_each (label, &base->wanted[MATCH_LABEL])
        names_key |= has_label_key(&filter->wanted[MATCH_LABEL], label->text);
    if (!names_key && base->wanted[MATCH_LABEL].count)
        filter->unwanted[MATCH_LABEL] = base->wanted[MATCH_LABEL];
    if (!filter->wanted[MATCH_HOST].count && base->wanted[MATCH_HOST].count)
        filter->unwanted[MATCH_HOST] = base->wanted[MATCH_HOST];
}

static void widen(struct tape_gap *extent, uint64_t from_ns, uint64_t to_ns)
{
    extent->from_ns = extent->to_ns ? MIN(extent->from_ns, from_ns) : from_ns;
    extent->to_ns = MAX(extent->to_ns, to_ns);
}

/* A file that cannot be read is reported when its samples are needed. */
static struct tape_gap find_extent(const struct tape_history *tapes, const struct sources *files)
{
    struct tape_gap extent = {tapes->from_ns, tapes->to_ns};

    for (size_t i = 0; i < files->names.count; i++) {
        struct profile profile = {0};
        struct error ignored;
        struct profile_reader *reader = sources_open(files, i, &profile, &ignored);

        for (size_t row = 1; reader && profile.realtime_ns && row < profile.recordings.count; row++)
            widen(&extent, profile.realtime_ns + profile.recordings.items[row].start_ns,
                  profile.realtime_ns + profile.recordings.items[row].end_ns);
        profile_reader_free(reader);
        profile_free(&profile);
    }
    return extent;
}

static bool overlaps(const struct time_window *window, struct tape_gap extent)
{
    return time_window_from_ns(window) <= extent.to_ns &&
           time_window_to_ns(window) > extent.from_ns;
}

/* In recordings of less than a day, a time of day can mean one thing only. */
static void prefer_day_of_recording(struct time_window *window, const char *text,
                                    uint64_t now_epoch_ns, struct tape_gap extent)
{
    struct error ignored;

    if (!extent.to_ns || extent.to_ns - extent.from_ns >= DAY_NS ||
        (window->from.kind != TIME_OPEN && window->to.kind != TIME_OPEN &&
         overlaps(window, extent)))
        return;
    /* The time that is given may also lie just after the end, as that of `,03:15` would. */
    for (uint64_t latest_ns = extent.to_ns, tries = 0; tries < 2;
         tries++, latest_ns += DAY_NS / 2) {
        struct time_window then;

        if (time_window_parse(text, now_epoch_ns, latest_ns, &then, &ignored) &&
            overlaps(&then, extent) &&
            (then.from.kind == TIME_OPEN || then.from.ns + DAY_NS / 2 > extent.from_ns)) {
            *window = then;
            return;
        }
    }
}

/* "2s" counts from the start of the first tape, whichever tapes are then read. */
static void date_bound(struct time_bound *bound, const struct tape_history *tapes)
{
    if (bound->kind == TIME_SINCE_START && tapes->to_ns)
        *bound = (struct time_bound){TIME_SINCE_EPOCH, MIN(tapes->from_ns + bound->ns, INT64_MAX)};
}

bool history_side_find_window(struct history_side *side, const struct history_side *current,
                              const struct tape_history *tapes, const struct sources *files,
                              const struct settings *settings, struct error *err)
{
    const struct history_options *options = &settings->history;
    const char *text = current && options->base_time ? options->base_time : options->time;
    uint64_t now_epoch_ns = clock_ns(CLOCK_REALTIME), latest_ns = now_epoch_ns;

    if (current && !options->base_time && !settings->base) {
        side->window = current->window;
        return true;
    }
    if (!text)
        return true;
    if (current && options->base_time && current->window.from.kind == TIME_SINCE_EPOCH)
        latest_ns = MIN(latest_ns, local_day_end_ns(current->window.from.ns));
    if (!time_window_parse(text, now_epoch_ns, latest_ns, &side->window, err))
        return fail_context(err, text == options->time ? "--time" : "--base-time");
    if (side->window.lacks_day)
        prefer_day_of_recording(&side->window, text, now_epoch_ns, find_extent(tapes, files));
    date_bound(&side->window.from, tapes);
    date_bound(&side->window.to, tapes);
    return true;
}

void history_side_apply_window(struct history_side *side)
{
    free(side->window_text);
    side->window_text = time_window_uses(&side->window, TIME_SINCE_EPOCH)
                            ? time_window_describe(&side->window)
                            : NULL;
    side->filter.from = side->window.from;
    side->filter.to = side->window.to;
    side->filter.window = side->window_text;
}

void history_side_repeat(struct history_side *side, const struct history_side *first,
                         const struct settings *settings)
{
    *side = (struct history_side){.window = first->window,
                                  .filter = settings->filter,
                                  .is_base = first->is_base,
                                  .is_still_recording = first->is_still_recording};
    for (enum criterion criterion = MATCH_HOST; criterion <= MATCH_LABEL; criterion++) {
        side->filter.wanted[criterion] = first->filter.wanted[criterion];
        side->filter.unwanted[criterion] = first->filter.unwanted[criterion];
    }
    history_side_apply_window(side);
}

static bool wants_part(const void *filter, const struct tape_part *part)
{
    return filter_passes_host(filter, part->host, part->labels);
}

static bool fail_no_tape(const struct history_side *side, const struct tape_history *tapes,
                         struct error *err)
{
    struct missing missing = {tapes->name, &side->filter, side->is_base};

    array_each (tape, &tapes->tapes)
        array_each (part, &tape->parts)
            if (part->to_ns)
                missing_see(&missing, part->host, part->labels, part->from_ns, part->to_ns);
    return missing_fail(&missing, err);
}

bool history_side_prepare(struct history_side *side, const struct tape_history *tapes,
                          const struct settings *settings, bool distrusts_cache,
                          struct sources *sources, struct error *err)
{
    struct history_question question = {time_window_from_ns(&side->window),
                                        time_window_to_ns(&side->window), wants_part, &side->filter,
                                        distrusts_cache};
    bool has_answer = sources->names.count;

    side->is_still_recording = !sources->names.count;
    array_each (tape, &tapes->tapes) {
        if (!history_tape_answers(tape, &question))
            continue;
        has_answer = true;
        array_each (part, &tape->parts)
            side->is_still_recording &= part->closed || tape->is_open;
    }
    if (settings->global_percent)
        question = (struct history_question){0, UINT64_MAX, .distrusts_cache = distrusts_cache};
    return has_answer ? tape_history_prepare(tapes, &question, sources, &settings->console, err)
                      : fail_no_tape(side, tapes, err);
}

bool history_side_scale(struct history_side *base, struct selection *before,
                        const struct selection *after, const struct settings *settings,
                        struct error *err)
{
    double before_ns = selection_recorded_ns(before), after_ns = selection_recorded_ns(after);
    struct buffer text = {0};

    if (before_ns <= 0 || after_ns <= 0)
        return fail(err, "nothing was recorded for %s, so there is nothing to compare",
                    after_ns > 0 ? "the base" : "the side that is set against the base") ||
               fail_advice(err,
                           "--timeline shows the times that there are, and --hosts the hosts.");
    array_each (word, &settings->history.base.words)
        buffer_printf(&text, "%s%s", text.size ? " " : "", *word);
    if (settings->history.base_time) {
        char *window = time_window_describe(&base->window);

        buffer_printf(&text, "%s%s", text.size ? ", " : "", window);
        free(window);
    }
    buffer_printf(&text, ", scaled by %.3g from %s of recording to %s", after_ns / before_ns,
                  format_duration((uint64_t)MIN(before_ns, (double)INT64_MAX)).text,
                  format_duration((uint64_t)MIN(after_ns, (double)INT64_MAX)).text);
    selection_scale(before, after_ns / before_ns);
    before->filter.as_base = base->base_text = buffer_take_string(&text);
    return true;
}
