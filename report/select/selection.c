#include "report/select/selection.h"

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/select/scan.h"
#include "report/source/function_names.h"

static void measure_recordings(struct selection *selection)
{
    const struct profile *profile = &selection->profile;

    inputs_align_times(selection->inputs);
    for (size_t i = 1; i < profile->recordings.count; i++) {
        const struct profile_recording *recording = &profile->recordings.items[i];

        if (i == 1 || recording->start_ns < selection->first_ns)
            selection->first_ns = recording->start_ns;
        selection->last_ns = MAX(selection->last_ns, recording->end_ns);
    }
    selection->last_ns = MAX(selection->last_ns, selection->first_ns);
}

static uint64_t bound_in_profile_time(const struct selection *selection, struct time_bound bound,
                                      uint64_t open_ns)
{
    uint64_t zero_ns = selection->profile.realtime_ns;

    if (bound.kind == TIME_SINCE_START)
        return selection->first_ns + bound.ns;
    if (bound.kind == TIME_SINCE_EPOCH)
        return bound.ns - MIN(bound.ns, zero_ns);
    return open_ns;
}

static struct sample_filter sample_filter_for(const struct selection *selection,
                                              const struct filter *filter)
{
    return (struct sample_filter){.profile = &selection->profile,
                                  .criteria = filter,
                                  .fold = &selection->fold,
                                  .from_ns = bound_in_profile_time(selection, filter->from, 0),
                                  .to_ns =
                                      bound_in_profile_time(selection, filter->to, UINT64_MAX)};
}

/* --time counts from the earliest start, so every input's tables come before any samples. */
static bool measure_inputs_first(struct selection *selection, struct error *err)
{
    const struct filter *filter = &selection->filter;

    for (size_t i = 0; i < selection->paths->count; i++) {
        const struct input *input = inputs_open(selection->inputs, i, err);

        if (!input)
            return false;
        if (!input->realtime_ns &&
            (filter->from.kind == TIME_SINCE_EPOCH || filter->to.kind == TIME_SINCE_EPOCH))
            return fail(err, "%s does not say when it was recorded", input->path) ||
                   fail_advice(err, "give --time since the start, as in --time 2s,3s.");
    }
    measure_recordings(selection);
    return true;
}

/*
 * The row of the event that the filter names; 0 if there is none. Failing an exact match, "cycles"
 * also means "cycles:u" and "cycles/period=1000/".
 */
static uint32_t find_event(const struct profile *profile, const char *name)
{
    uint32_t similar = 0;

    for (uint32_t i = 1; i < profile->events.count; i++) {
        const char *known = profile->events.items[i].name;

        if (!name || same_string(known, name))
            return i;
        if (!similar && strncasecmp(known, name, strlen(name)) == 0 &&
            strchr(":/", known[strlen(name)]))
            similar = i;
    }
    return similar;
}

static bool fail_no_event(const struct selection *selection, struct error *err)
{
    const struct profile *profile = &selection->profile;
    const char *name = selection->filter.event;
    struct buffer known = {0};

    for (size_t i = 1; i < profile->events.count; i++)
        buffer_printf(&known, "%s%s", i > 1 ? ", " : "", profile->events.items[i].name);
    error_set(err, 0, false, "the event '%s' is not in %s, which has: %s", name,
              selection_name(selection), known.size ? buffer_string(&known) : "none");
    buffer_free(&known);
    if (same_string(name, WALL_EVENT) && profile_waits_event(profile))
        return fail_advice(err, "that needs samples of cpu-clock beside the waits.");
    if (same_string(name, OFF_CPU_EVENT) || same_string(name, WALL_EVENT))
        return fail_advice(err, "record waiting with '" REC_NAME " --off-cpu'.");
    return fail_advice(err, "name one of those, or record it with '" REC_NAME " --events'.");
}

static bool wants_wall(const struct selection *selection)
{
    return same_string(or_empty(selection->filter.event), WALL_EVENT);
}

/* Once all inputs are merged. Returns its row, or 0 if the profile lacks one of its two parts. */
static uint32_t add_wall_event(struct selection *selection)
{
    struct profile *profile = &selection->profile;
    const uint32_t parts[] = {profile_waits_event(profile), profile_clock_event(profile)};
    struct profile_event wall = {.counts_time = true, .off_cpu = true, .is_wall = true};
    uint64_t samples = 0;

    if (!parts[0] || !parts[1])
        return 0;
    wall.name = string_copy(WALL_EVENT);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const u64_array *cuts = &profile->events.items[parts[i]].cuts;

        samples += selection->event_samples.items[parts[i]];
        array_extend(&wall.cuts, cuts->count);
        for (size_t cut = 0; cut < cuts->count; cut++)
            wall.cuts.items[cut] += cuts->items[cut];
    }
    array_push(&profile->events, wall);
    array_push(&selection->event_samples, samples);
    return (uint32_t)profile->events.count - 1;
}

static bool add_up(struct selection *selection, unsigned keys, struct error *err)
{
    const struct profile *profile = &selection->profile;
    struct sample_filter samples = sample_filter_for(selection, &selection->filter);
    struct scan *scan = scan_new(&samples);
    uint32_t event = 0;
    bool ok = true;

    samples.keys = keys;
    for (size_t i = 0; ok && i < selection->paths->count; i++) {
        const struct input *input = inputs_open(selection->inputs, i, err);

        ok = input;
        if (!ok)
            break;
        if (!selection->filter.interpreter_frames)
            interpreter_fold_update(&selection->fold, &selection->profile);
        event = event ? event : find_event(profile, selection->filter.event);
        samples.event_name = wants_wall(selection) ? WALL_EVENT : profile->events.items[event].name;
        sample_filter_prepare(&samples, input, false);
        ok = scan_input(scan, input, selection, err);
    }
    if (ok && !event && wants_wall(selection))
        event = add_wall_event(selection);
    if (ok) {
        selection->event = &profile->events.items[event];
        scan_finish(scan, selection);
    }
    scan_free(scan);
    sample_filter_free(&samples);
    return ok && (event || !selection->filter.event || fail_no_event(selection, err));
}

static void find_symbols(struct selection *selection)
{
    const struct profile *profile = &selection->profile;
    struct interner names = {0};
    struct id_map firsts = {0};
    uint32_t *image_names = memory_zeroed(profile->images.count, sizeof *image_names);

    for (size_t i = 1; i < profile->images.count; i++)
        image_names[i] = interner_add(&names, string_bytes(profile->images.items[i].name));
    array_extend(&selection->symbols, profile->functions.count);
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        uint32_t name = interner_add(&names, string_bytes(function->name));
        uint32_t image = image_names[function->image];

        if (!id_map_get(&firsts, name, image))
            id_map_set(&firsts, name, image, i);
        selection->symbols.items[i] = id_map_get(&firsts, name, image);
    }
    interner_free(&names);
    id_map_free(&firsts);
    free(image_names);
}

/* The weight that a sample of `event` was meant to have; 0 where that varies by design. */
static uint64_t nominal_weight(const struct tape_event *event)
{
    if (!event->frequency_hz)
        return event->period;
    return tape_event_counts_time(event) ? NS_PER_S / event->frequency_hz : 0;
}

static void compare_rates(struct selection *selection)
{
    const struct tape_event *first = NULL;
    uint64_t lightest = UINT64_MAX;
    bool differ = false;

    if (!selection->total.samples || selection->event->off_cpu)
        return;
    array_each (recording, &selection->profile.recordings) {
        array_each (event, &recording->header.events) {
            if (event->role != EVENT_SAMPLING || !same_string(event->name, selection->event->name))
                continue;
            first = first ? first : event;
            differ |= event->frequency_hz != first->frequency_hz ||
                      nominal_weight(event) != nominal_weight(first);
            if (nominal_weight(event))
                lightest = MIN(lightest, nominal_weight(event));
        }
    }
    if (differ && lightest == UINT64_MAX)
        lightest = MAX(selection->total.weight / selection->total.samples, 1);
    selection->mixed_rate_weight = differ ? lightest : 0;
}

static uint64_t weight_of_one_count(const struct selection *selection)
{
    struct amount total = selection->total;

    if (selection->event->off_cpu)
        return NS_PER_US;
    if (*selection->weight_field)
        return 1;
    if (selection->mixed_rate_weight)
        return selection->mixed_rate_weight;
    if (!amount_is_uneven(total))
        return 0;
    return selection->event->counts_time ? NS_PER_US : 1;
}

static bool settle_fields(struct selection *selection, struct error *err)
{
    const struct field_criteria *criteria = &selection->filter.fields;

    selection->weight_field = criteria->weight ?: or_empty(selection->event->weight_field);
    if (same_string(selection->weight_field, WEIGH_BY_EVENTS))
        selection->weight_field = "";
    return field_criteria_check(criteria, selection->event, err);
}

static bool load(struct selection *selection, unsigned keys, struct error *err)
{
    const struct filter *filter = &selection->filter;
    bool timed = filter_has_time(filter);

    if ((timed && !measure_inputs_first(selection, err)) || !add_up(selection, keys, err) ||
        !settle_fields(selection, err))
        return false;
    if (!timed)
        measure_recordings(selection);

    struct sample_filter window = sample_filter_for(selection, filter);

    selection->start_ns = MIN(MAX(selection->first_ns, window.from_ns), selection->last_ns);
    selection->end_ns = MAX(MIN(selection->last_ns, window.to_ns), selection->start_ns);
    selection->whole = selection->total;
    selection->event_was_chosen = filter->event || selection->sources->from_pipe;
    function_names_settle((struct profile *[]){&selection->profile}, 1);
    find_symbols(selection);
    compare_rates(selection);
    selection->count_weight = weight_of_one_count(selection);
    return true;
}

static struct selection *load_new(const struct sources *sources, const struct filter *filter,
                                  unsigned keys, struct error *err)
{
    struct selection *selection = NEW(struct selection);

    selection->sources = sources;
    selection->paths = &sources->names;
    selection->filter = *filter;
    selection->inputs = inputs_new(sources, &selection->profile);
    if (load(selection, keys, err))
        return selection;
    selection_free(selection);
    return NULL;
}

struct selection *selection_load(const struct sources *sources, const struct filter *filter,
                                 unsigned keys, struct error *err)
{
    struct selection *selection = load_new(sources, filter, keys, err);
    struct filter with_idle = *filter;

    if (!selection || !filter->waits.without_idle || filter->waits.never_idle ||
        !selection->event->off_cpu || !selection->idle.samples ||
        selection->total.weight >= MIN_BUSY_WAITS_NS)
        return selection;
    selection_free(selection);
    with_idle.waits.without_idle = false;
    return load_new(sources, &with_idle, keys, err);
}

struct selection *selection_load_event(const struct selection *selection, uint32_t event,
                                       unsigned keys, struct error *err)
{
    struct filter filter = selection->filter;

    filter.event = selection->profile.events.items[event].name;
    return selection_load(selection->sources, &filter, keys, err);
}

void selections_share_names(struct selection *one, struct selection *other)
{
    function_names_settle((struct profile *[]){&one->profile, &other->profile}, 2);
    find_symbols(one);
    find_symbols(other);
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    inputs_free(selection->inputs);
    profile_free(&selection->profile);
    array_free(&selection->buckets);
    array_free(&selection->by_frame);
    array_free(&selection->event_samples);
    array_free(&selection->symbols);
    interpreter_fold_free(&selection->fold);
    array_free(&selection->idle_ns);
    free(selection);
}

double selection_percent(const struct selection *selection, struct amount amount)
{
    if (selection->whole.weight)
        return percent_of(amount.weight, selection->whole.weight);
    return percent_of(amount.samples, selection->whole.samples);
}

uint64_t selection_count(const struct selection *selection, struct amount amount)
{
    uint64_t unit = selection->count_weight;

    return unit ? amount.weight / unit + (amount.weight % unit > (unit - 1) / 2) : amount.samples;
}

static void visit_block(const struct sample_filter *samples, const struct sample_block *block,
                        sample_visitor *visit, void *context)
{
    uint64_t *const *columns = block->columns;

    for (size_t i = 0; i < block->count; i++)
        if (columns[COLUMN_STACK][i])
            visit(context,
                  &(struct sample){
                      .time_ns = columns[COLUMN_TIME][i],
                      .weight = columns[COLUMN_WEIGHT][i],
                      .thread = (uint32_t)columns[COLUMN_THREAD][i],
                      .stack = (uint32_t)columns[COLUMN_STACK][i],
                      .cpu = (uint32_t)columns[COLUMN_CPU][i],
                      .state = (enum sample_state)columns[COLUMN_STATE][i],
                      .amount = amount_of_row(block, i),
                      .wait = samples->waits && columns[COLUMN_STATE][i] != STATE_RUNNING
                                  ? wait_facts_at(block, i)
                                  : (struct wait_facts){0},
                      .fields = {samples->tables, &samples->tables->events.items[samples->event],
                                 block, i}});
}

static bool visit_input(const struct sample_filter *samples, const struct input *input,
                        sample_visitor *visit, void *context, struct error *err)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct sample_block block = {0};
    struct amount idle = {0};
    bool ok = true;

    for (size_t i = 0; i < input_block_count(input); i++) {
        ok = input_read_block(input, i, samples->columns, unpacker, &block, err);
        if (!ok)
            break;
        sample_filter_apply(samples, &block, &idle);
        visit_block(samples, &block, visit, context);
    }
    sample_block_free(&block);
    chunk_unpacker_free(unpacker);
    return ok;
}

bool selection_visit_with(const struct selection *selection, uint32_t event,
                          const struct filter *filter, sample_visitor *visit, void *context,
                          struct error *err)
{
    struct sample_filter samples = sample_filter_for(selection, filter);
    bool ok = true;

    samples.event_name = selection->profile.events.items[event].name;
    for (size_t i = 0; ok && i < selection->paths->count; i++) {
        const struct input *input = inputs_open(selection->inputs, i, err);

        if (input)
            sample_filter_prepare(&samples, input, true);
        ok = input && visit_input(&samples, input, visit, context, err);
    }
    sample_filter_free(&samples);
    return ok;
}

bool selection_visit(const struct selection *selection, sample_visitor *visit, void *context,
                     struct error *err)
{
    return selection_visit_with(selection, selection_event_row(selection), &selection->filter,
                                visit, context, err);
}

static void add_to_amount(void *amount, const struct sample *sample)
{
    amount_add(amount, sample->amount);
}

bool selection_widen_whole(struct selection *selection, struct error *err)
{
    struct filter everything = {.idle = selection->filter.idle,
                                .waits.without_idle = selection->filter.waits.without_idle,
                                .fields.weight = selection->filter.fields.weight};

    selection->whole = (struct amount){0};
    return selection_visit_with(selection, selection_event_row(selection), &everything,
                                add_to_amount, &selection->whole, err);
}
