#include "report/select/no_match.h"

#include <inttypes.h>

#include "format/support/hash.h"
#include "format/support/units.h"
#include "report/source/lookup.h"

enum { MAX_CHOICES_LISTED = 12 };

/* The samples of the event, before any filter, of each thread, frame and CPU. */
struct census {
    const struct profile *profile;
    u64_array threads, frames, stacks;
    u32_array cpus;
    struct id_map cpu_samples;
};

static void count_sample(void *context, const struct sample *sample)
{
    struct census *census = context;
    uint32_t count = id_map_get(&census->cpu_samples, sample->cpu, 0);

    census->threads.items[sample->thread]++;
    census->stacks.items[sample->stack]++;
    census->frames.items[census->profile->stacks.items[sample->stack].frame]++;
    if (!count)
        array_push(&census->cpus, sample->cpu);
    id_map_set(&census->cpu_samples, sample->cpu, 0, count + (count < UINT32_MAX));
}

struct choice {
    const char *name;
    uint64_t samples;
};

/* What one criterion could have matched. */
struct choices {
    const pattern_array *patterns;
    enum criterion criterion;
    const struct profile *profile;
    bool matched;
    struct interner names;
    ARRAY(struct choice) list;
};

static void add_choice(struct choices *choices, const char *name, uint64_t samples)
{
    if (!*name)
        return;

    uint32_t id = interner_add(&choices->names, string_bytes(name));

    array_extend(&choices->list, id);
    choices->list.items[id - 1].name = interner_text(&choices->names, id);
    choices->list.items[id - 1].samples += samples;
}

static void put_name(struct buffer *name, const struct choices *choices, uint32_t row)
{
    const struct profile *profile = choices->profile;

    switch (choices->criterion) {
    case MATCH_PID:
        buffer_printf(name, "%" PRIu32 " (%s)", thread_process(profile, row)->pid,
                      thread_process(profile, row)->name);
        break;
    case MATCH_TID:
        buffer_printf(name, "%" PRIu32 " (%s)", profile->threads.items[row].tid,
                      profile->threads.items[row].name);
        break;
    case MATCH_COMM:
        buffer_put_string(name, thread_process(profile, row)->name);
        break;
    case MATCH_CGROUP:
        buffer_put_string(name, thread_cgroup(profile, row)->path);
        break;
    case MATCH_HOST:
        buffer_put_string(name, thread_recording(profile, row)->header.host);
        break;
    case MATCH_IMAGE:
        buffer_put_string(name, frame_image(profile, row)->name);
        break;
    case MATCH_FILE:
        buffer_put_string(name, frame_file(profile, row)->path);
        break;
    case MATCH_SYMBOL:
    case MATCH_STACK:
        buffer_put_string(name, frame_function(profile, frame_holder(profile, row))->name);
        break;
    default:
        if (choices->criterion == MATCH_CPU && row != CPU_UNKNOWN)
            buffer_printf(name, "%" PRIu32, row);
    }
}

static void consider(struct choices *choices, uint32_t row, uint64_t samples)
{
    const struct profile *profile = choices->profile;
    struct buffer name = {0};

    if (!samples)
        return;
    choices->matched |= patterns_match(choices->patterns, choices->criterion, profile, row);
    put_name(&name, choices, row);
    add_choice(choices, buffer_string(&name), samples);
    buffer_free(&name);
    if (choices->criterion == MATCH_COMM)
        add_choice(choices, profile->threads.items[row].name, samples);
    if (choices->criterion == MATCH_LABEL)
        array_each (label, &thread_recording(profile, row)->header.labels)
            add_choice(choices, *label, samples);
}

static void gather(struct choices *choices, const struct census *census)
{
    enum criterion criterion = choices->criterion;
    const u64_array *counts = criterion <= MATCH_LABEL ? &census->threads : &census->frames;

    if (criterion == MATCH_CPU)
        array_each (cpu, &census->cpus)
            consider(choices, *cpu, id_map_get(&census->cpu_samples, *cpu, 0));
    else if (criterion == MATCH_STACK)
        for (uint32_t stack = 1; stack < census->stacks.count; stack++)
            consider(choices, census->profile->stacks.items[stack].frame,
                     census->stacks.items[stack]);
    else
        for (uint32_t row = 1; row < counts->count; row++)
            consider(choices, row, counts->items[row]);
}

static int compare_choices(const void *first, const void *second)
{
    const struct choice *a = first, *b = second;

    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : strcmp(a->name, b->name);
}

/* Returns whether this criterion alone leaves nothing. */
static bool explain_criterion(const struct selection *selection, const struct census *census,
                              enum criterion criterion, const struct console *console)
{
    static const char *const nouns[MATCH_END] = {"pids",         "tids",      "names",  "cgroups",
                                                 "hosts",        "labels",    "images", "functions",
                                                 "source files", "functions", "CPUs"};
    struct choices choices = {&selection->filter.wanted[criterion], criterion, census->profile};
    struct buffer list = {0};

    if (!choices.patterns->count)
        return false;
    gather(&choices, census);
    array_sort(&choices.list, compare_choices);
    for (size_t i = 0; i < MIN(choices.list.count, MAX_CHOICES_LISTED); i++)
        buffer_printf(&list, "%s%s", i ? ", " : "", choices.list.items[i].name);
    if (choices.list.count > MAX_CHOICES_LISTED)
        buffer_printf(&list, " and %s more",
                      format_count(choices.list.count - MAX_CHOICES_LISTED).text);
    if (!choices.matched && list.size)
        console_warn(console, "the %s with samples are: %s", nouns[criterion],
                     buffer_string(&list));
    else if (!choices.matched)
        console_warn(console, "the profile has no %s.", nouns[criterion]);
    buffer_free(&list);
    array_free(&choices.list);
    interner_free(&choices.names);
    return !choices.matched;
}

static bool explain_filter(const struct selection *selection, const struct console *console,
                           struct error *err)
{
    const struct profile *profile = &selection->profile;
    const struct filter *filter = &selection->filter;
    struct census census = {profile};
    bool explained = false;

    array_extend(&census.threads, profile->threads.count);
    array_extend(&census.frames, profile->frames.count);
    array_extend(&census.stacks, profile->stacks.count);

    bool ok =
        selection_visit_with(selection, selection_event_row(selection),
                             &(struct filter){.idle = filter->idle,
                                              .hide_kernel = filter->hide_kernel,
                                              .interpreter_frames = filter->interpreter_frames,
                                              .waits.end = filter->waits.end},
                             count_sample, &census, err);

    for (size_t stack = census.stacks.count; --stack > 0;)
        census.stacks.items[profile->stacks.items[stack].caller] += census.stacks.items[stack];
    for (enum criterion criterion = 0; ok && criterion < MATCH_END; criterion++)
        explained |= explain_criterion(selection, &census, criterion, console);
    if (ok && filter_has_time(filter))
        console_warn(console, "the recording lasts %s%s%s.",
                     format_duration(selection->last_ns - selection->first_ns).text,
                     profile->realtime_ns ? ", from " : "",
                     profile->realtime_ns
                         ? format_utc(profile->realtime_ns + selection->first_ns).text
                         : "");
    else if (ok && !explained && filter->waits.kinds)
        console_warn(console, "without --wait-kind, the header lists the kinds that there are.");
    else if (ok && !explained)
        console_warn(console, "together, the filters leave nothing; try fewer of them.");
    array_free(&census.threads);
    array_free(&census.frames);
    array_free(&census.stacks);
    array_free(&census.cpus);
    id_map_free(&census.cpu_samples);
    return ok;
}

bool explain_empty_selection(const struct selection *selection, const struct console *console,
                             struct error *err)
{
    struct buffer words = {0};

    if (selection->idle.samples) {
        console_warn(console, "all %s samples are of idle time; --idle shows them.",
                     format_count(selection->idle.samples).text);
        return true;
    }
    if (!selection->event_samples.items[selection_event_row(selection)]) {
        console_warn(console,
                     "%s has no samples%s%s: the target did not run, or not for long enough. "
                     "Record it under load, for longer, or with a higher -F.",
                     selection_name(selection), *selection->event->name ? " of " : "",
                     selection->event->name);
        return true;
    }
    array_each (word, &selection->filter.words)
        buffer_printf(&words, " %s", *word);
    console_warn(console, "no sample of %s matches%s", selection_name(selection),
                 words.size ? buffer_string(&words) : " the filters");
    buffer_free(&words);
    return explain_filter(selection, console, err);
}
