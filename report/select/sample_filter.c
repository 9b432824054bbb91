#include "report/select/sample_filter.h"

#include "format/support/text.h"
#include "report/source/lookup.h"

enum mark {
    MARK_FOCUSED = (1 << MAX_FOCUS_CLAUSES) - 1, /* a bit for each clause */
    MARK_IGNORED = 1 << MAX_FOCUS_CLAUSES,
    /* A sample in this frame is rejected, but not one that it calls. */
    MARK_OTHER_CODE = MARK_IGNORED << 1,
};

static bool is_program(const struct profile_image *image)
{
    return image->kind == IMAGE_NATIVE && !ends_with(image->name, ".so") &&
           !strstr(image->name, ".so.");
}

static uint8_t mark_function(const struct sample_filter *filter, size_t row)
{
    const struct profile_function *function = &filter->profile->functions.items[row];
    const pattern_array *focus = &filter->criteria->wanted[MATCH_STACK];
    uint8_t marks = MARK_FOCUSED;

    array_each (pattern, focus)
        marks &= (uint8_t) ~(1U << pattern->clause);
    array_each (pattern, focus)
        if (patterns_match_function(&(pattern_array){pattern, 1}, function))
            marks |= (uint8_t)(1U << pattern->clause);
    if (patterns_match_function(&filter->criteria->unwanted[MATCH_STACK], function))
        marks |= MARK_IGNORED;
    return marks;
}

static uint8_t mark_frame(const struct sample_filter *filter, uint32_t frame)
{
    const struct profile_frame *row = &filter->profile->frames.items[frame];
    const struct filter *criteria = filter->criteria;
    uint8_t marks = filter->function_marks.items[row->function] |
                    (filter->frame_marks.items[row->inlined_into] & ~MARK_OTHER_CODE);

    if (!filter_passes(criteria, MATCH_IMAGE, MATCH_FILE, filter->profile, frame) ||
        (criteria->programs_only && !is_program(frame_image(filter->profile, frame))))
        marks |= MARK_OTHER_CODE;
    return marks;
}

static bool is_user_code(const struct profile_image *image)
{
    return image->kind != IMAGE_KERNEL && image->kind != IMAGE_MARKER;
}

static void mark_new_stacks(struct sample_filter *filter)
{
    const struct profile *profile = filter->profile;

    while (filter->function_marks.count < profile->functions.count)
        array_push(&filter->function_marks, mark_function(filter, filter->function_marks.count));
    array_extend(&filter->frame_marks, 1);
    while (filter->frame_marks.count < profile->frames.count)
        array_push(&filter->frame_marks, mark_frame(filter, (uint32_t)filter->frame_marks.count));
    array_extend(&filter->stacks, 1);
    for (uint32_t row = (uint32_t)filter->stacks.count; row < profile->stacks.count; row++) {
        struct profile_stack stack = profile->stacks.items[row];
        struct filtered_stack caller = filter->stacks.items[stack.caller];
        /* A kernel thread has no user function to count for, and keeps its stack. */
        bool hidden = filter->criteria->hide_kernel && caller.shown &&
                      frame_image(profile, stack.frame)->kind == IMAGE_KERNEL &&
                      is_user_code(frame_image(profile, profile->stacks.items[caller.shown].frame));
        uint8_t marks = (caller.marks & ~MARK_OTHER_CODE) | filter->frame_marks.items[stack.frame];

        if (hidden)
            marks = (marks & ~MARK_OTHER_CODE) | (caller.marks & MARK_OTHER_CODE);
        array_push(&filter->stacks, (struct filtered_stack){hidden ? caller.shown : row, marks});
    }
}

static bool looks_at_code(const struct filter *criteria)
{
    for (enum criterion criterion = MATCH_IMAGE; criterion <= MATCH_STACK; criterion++)
        if (filter_uses(criteria, criterion))
            return true;
    return criteria->hide_kernel || criteria->programs_only;
}

/* What a sample in `stack` counts for, if it is to end at `end`; or 0. A focus sees all frames. */
static uint32_t selected_row(const struct sample_filter *filter, size_t stack, uint32_t end)
{
    uint32_t shown = interpreter_fold_row(filter->fold, end);
    uint8_t marks = (filter->stacks.items[stack].marks & ~MARK_OTHER_CODE) |
                    (filter->stacks.items[shown].marks & MARK_OTHER_CODE);

    return marks == MARK_FOCUSED ? shown : 0;
}

static void prepare_stacks(struct sample_filter *filter, const struct input *input)
{
    size_t count = input->tables->stacks.count;

    if (!input->stack_rows.count && !looks_at_code(filter->criteria) &&
        !interpreter_fold_is_needed(filter->fold))
        return;
    mark_new_stacks(filter);
    array_reserve(&filter->stack_rows, count);
    filter->stack_rows.count = count;
    for (size_t i = 0; i < count; i++) {
        size_t row = input->stack_rows.count ? input->stack_rows.items[i] : i;

        filter->stack_rows.items[i] = selected_row(filter, row, filter->stacks.items[row].shown);
    }
}

static void prepare_wait_stacks(struct sample_filter *filter, const struct input *input)
{
    mark_new_stacks(filter);
    for (size_t i = 0; i < input->tables->stacks.count; i++) {
        size_t row = input->stack_rows.count ? input->stack_rows.items[i] : i;
        const struct wait_stack *parts = &filter->wait_filter.stacks.rows.items[row];
        uint32_t shown =
            filter->criteria->waits.end == WAITS_END_AT_CALL ? parts->call_part : parts->own_part;

        array_push(&filter->wait_stack_rows, selected_row(filter, row, shown));
    }
}

static void prepare_waits(struct sample_filter *filter, const struct input *input, bool whole)
{
    const struct filter *criteria = filter->criteria;

    /* A thread's life includes the time in which it had nothing to do. */
    filter->without_idle_waits = criteria->waits.without_idle && !criteria->idle &&
                                 !same_string(filter->event_name, WALL_EVENT);
    wait_filter_prepare(&filter->wait_filter, filter->profile, input, filter->event,
                        whole || filter->without_idle_waits);
    if (criteria->waits.end != WAITS_END_AS_RECORDED)
        prepare_wait_stacks(filter, input);
    filter->columns |= WAIT_COLUMNS;
}

static uint32_t first_thread_of_its_name(struct sample_filter *filter, uint32_t thread)
{
    const char *name = filter->profile->threads.items[thread].name;
    uint32_t id = interner_add(&filter->thread_names, string_bytes(name));

    if (id > filter->thread_of_name.count)
        array_push(&filter->thread_of_name, thread);
    return filter->thread_of_name.items[id - 1];
}

/* Returns whether it matters which thread a sample has. */
static bool prepare_threads(struct sample_filter *filter, const struct input *input)
{
    bool by_name = (filter->keys & (BY_THREAD | BY_THREAD_NAME)) == BY_THREAD_NAME;
    bool matters = filter->keys & (BY_THREAD | BY_THREAD_NAME);

    filter->threads.count = 0;
    array_extend(&filter->threads, input->tables->threads.count);
    for (uint32_t i = 1; i < filter->threads.count; i++) {
        struct filtered_thread *thread = &filter->threads.items[i];
        uint32_t row = input->thread_offset + i;

        if (filter_passes(filter->criteria, MATCH_PID, MATCH_LABEL, filter->profile, row))
            thread->row = by_name ? first_thread_of_its_name(filter, row) : row;
        thread->idle = thread_process(filter->profile, row)->idle && !filter->criteria->idle;
        matters |= !thread->row || thread->idle;
    }
    return matters;
}

uint32_t profile_waits_event(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->events.count; i++)
        if (profile->events.items[i].off_cpu && !profile->events.items[i].is_wall)
            return i;
    return 0;
}

uint32_t profile_clock_event(const struct profile *profile)
{
    for (uint32_t i = 1; i < profile->events.count; i++)
        if (profile->events.items[i].counts_time && !profile->events.items[i].off_cpu)
            return i;
    return 0;
}

static void find_events(struct sample_filter *filter, const struct profile *tables)
{
    filter->event = filter->clock_event = 0;
    for (uint32_t i = 1; i < tables->events.count && !filter->event; i++)
        if (same_string(tables->events.items[i].name, filter->event_name) &&
            !tables->events.items[i].is_wall)
            filter->event = i;
    if (!filter->event && same_string(filter->event_name, WALL_EVENT)) {
        filter->event = profile_waits_event(tables);
        filter->clock_event = filter->event ? profile_clock_event(tables) : 0;
    }
}

void sample_filter_prepare(struct sample_filter *filter, const struct input *input, bool whole)
{
    const struct filter *criteria = filter->criteria;
    const struct profile *tables = input->tables;

    filter->tables = tables;
    find_events(filter, tables);
    filter->waits = tables->events.items[filter->event].off_cpu;
    filter->time_shift_ns = input_time_shift_ns(input, filter->profile);
    prepare_stacks(filter, input);

    filter->columns = whole ? ALL_COLUMNS : COLUMN_BIT(COLUMN_STACK) | COLUMN_BIT(COLUMN_WEIGHT);
    if (prepare_threads(filter, input))
        filter->columns |= COLUMN_BIT(COLUMN_THREAD);
    if (!filter->event || tables->events.count > 2)
        filter->columns |= COLUMN_BIT(COLUMN_EVENT);
    if (filter_has_time(criteria))
        filter->columns |= COLUMN_BIT(COLUMN_TIME);
    if (filter->keys & BY_CPU || filter_uses(criteria, MATCH_CPU))
        filter->columns |= COLUMN_BIT(COLUMN_CPU);
    if (whole || field_criteria_are_used(&criteria->fields))
        filter->columns |= ALL_FIELDS;
    filter->wait_stack_rows.count = 0;
    if (filter->waits)
        prepare_waits(filter, input, whole);
}

void sample_filter_free(struct sample_filter *filter)
{
    array_free(&filter->function_marks);
    array_free(&filter->frame_marks);
    array_free(&filter->stacks);
    interner_free(&filter->thread_names);
    array_free(&filter->thread_of_name);
    array_free(&filter->stack_rows);
    array_free(&filter->wait_stack_rows);
    array_free(&filter->threads);
    wait_filter_free(&filter->wait_filter);
}

static void clip_to_time(const struct sample_filter *filter, const struct sample_block *block)
{
    uint64_t *times = block->columns[COLUMN_TIME], *weights = block->columns[COLUMN_WEIGHT];
    uint64_t *stacks = block->columns[COLUMN_STACK];

    for (size_t i = 0; i < block->count; i++) {
        uint64_t start_ns = times[i] + filter->time_shift_ns;
        /* The weight of a sampled wait is no stretch of time, so that one is in or out whole. */
        bool has_length = filter->waits && block->columns[COLUMN_STATE][i] != STATE_RUNNING &&
                          !block->fields[WAIT_FIELD_LENGTH][i];
        uint64_t length_ns = has_length ? MAX(weights[i], 1) : 1;
        uint64_t end_ns = MIN(start_ns + MIN(length_ns, UINT64_MAX - start_ns), filter->to_ns);

        times[i] = MAX(start_ns, filter->from_ns);
        if (times[i] >= end_ns)
            stacks[i] = 0;
        else if (has_length && weights[i])
            weights[i] = end_ns - times[i];
    }
}

static void keep_cpus(const struct sample_filter *filter, const struct sample_block *block)
{
    const uint64_t *cpus = block->columns[COLUMN_CPU];
    bool passes = false;

    for (size_t i = 0; i < block->count; i++) {
        if (!i || cpus[i] != cpus[i - 1])
            passes = filter_passes(filter->criteria, MATCH_CPU, MATCH_CPU, filter->profile,
                                   (uint32_t)cpus[i]);
        if (!passes)
            block->columns[COLUMN_STACK][i] = 0;
    }
}

static void keep_threads(const struct sample_filter *filter, const struct sample_block *block,
                         struct amount *idle)
{
    uint64_t *threads = block->columns[COLUMN_THREAD], *stacks = block->columns[COLUMN_STACK];

    for (size_t i = 0; i < block->count; i++) {
        struct filtered_thread thread = filter->threads.items[threads[i]];

        threads[i] = thread.row;
        if (thread.idle && thread.row && stacks[i])
            amount_add(idle, amount_of_row(block, i));
        if (thread.idle || !thread.row)
            stacks[i] = 0;
    }
}

static void keep_waits(const struct sample_filter *filter, struct sample_block *block)
{
    uint64_t *stacks = block->columns[COLUMN_STACK];
    unsigned kinds = filter->criteria->waits.kinds;

    wait_filter_judge(&filter->wait_filter, block);

    uint64_t *waker_stacks = block->fields[WAIT_FIELD_WAKER_STACK];

    for (size_t i = 0; i < block->count; i++) {
        uint64_t event = block->columns[COLUMN_EVENT][i];
        bool is_wait = event == filter->event;
        const u32_array *rows = is_wait && filter->wait_stack_rows.count ? &filter->wait_stack_rows
                                                                         : &filter->stack_rows;

        waker_stacks[i] = interpreter_fold_row(filter->fold, (uint32_t)waker_stacks[i]);
        if (is_wait ? kinds && !(kinds & 1U << wait_kind_at(block, i))
                    : kinds || event != filter->clock_event)
            stacks[i] = 0;
        else if (rows->count)
            stacks[i] = rows->items[stacks[i]];
    }
}

static void set_idle_waits_apart(const struct sample_block *block, struct amount *idle)
{
    uint64_t *stacks = block->columns[COLUMN_STACK];

    for (size_t i = 0; i < block->count; i++) {
        block->fields[JUDGED_IDLE][i] = wait_is_idle_at(block, i) ? stacks[i] : 0;
        if (wait_is_idle_at(block, i)) {
            amount_add(idle, amount_of_row(block, i));
            stacks[i] = 0;
        }
    }
}

static void keep_samples(const struct sample_filter *filter, const struct sample_block *block)
{
    uint64_t *stacks = block->columns[COLUMN_STACK];
    const uint64_t *events = block->columns[COLUMN_EVENT];
    const uint32_t *stack_rows = filter->stack_rows.items;
    size_t count = block->count;

    if (filter->stack_rows.count)
        for (size_t i = 0; i < count; i++)
            stacks[i] = stack_rows[stacks[i]];
    if (filter->columns & COLUMN_BIT(COLUMN_EVENT))
        for (size_t i = 0; i < count; i++)
            stacks[i] = events[i] == filter->event ? stacks[i] : 0;
}

void sample_filter_apply(const struct sample_filter *filter, struct sample_block *block,
                         struct amount *idle)
{
    if (filter->waits)
        keep_waits(filter, block);
    else
        keep_samples(filter, block);
    if (field_criteria_are_used(&filter->criteria->fields))
        field_criteria_apply(&filter->criteria->fields, filter->tables,
                             &filter->tables->events.items[filter->event], block);
    if (filter->columns & COLUMN_BIT(COLUMN_TIME))
        clip_to_time(filter, block);
    if (filter_uses(filter->criteria, MATCH_CPU))
        keep_cpus(filter, block);
    if (filter->columns & COLUMN_BIT(COLUMN_THREAD))
        keep_threads(filter, block, idle);
    if (filter->waits && filter->without_idle_waits)
        set_idle_waits_apart(block, idle);
}
