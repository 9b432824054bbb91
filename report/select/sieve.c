#include "report/select/sieve.h"

#include "format/support/text.h"
#include "report/select/stack.h"

enum mark {
    MARK_FOCUSED = 1 << 0,
    MARK_IGNORED = 1 << 1,
    MARK_OTHER_CODE = 1 << 2, /* a sample in this frame is rejected, but not one that it calls */
};

static bool is_program(const struct profile_image *image)
{
    return image->kind == IMAGE_NATIVE && !ends_with(image->name, ".so") &&
           !strstr(image->name, ".so.");
}

static uint8_t mark_function(const struct sieve *sieve, size_t row)
{
    const struct profile_function *function = &sieve->profile->functions.items[row];
    const pattern_array *focus = &sieve->filter->wanted[MATCH_STACK];
    uint8_t marks = 0;

    if (!focus->count || patterns_match_function(focus, function))
        marks |= MARK_FOCUSED;
    if (patterns_match_function(&sieve->filter->unwanted[MATCH_STACK], function))
        marks |= MARK_IGNORED;
    return marks;
}

static uint8_t mark_frame(const struct sieve *sieve, uint32_t frame)
{
    const struct profile_frame *row = &sieve->profile->frames.items[frame];
    const struct filter *filter = sieve->filter;
    uint8_t marks = sieve->function_marks.items[row->function] |
                    (sieve->frame_marks.items[row->inlined_into] & ~MARK_OTHER_CODE);

    if (!filter_passes(filter, MATCH_IMAGE, MATCH_FILE, sieve->profile, frame) ||
        (filter->programs_only && !is_program(frame_image(sieve->profile, frame))))
        marks |= MARK_OTHER_CODE;
    return marks;
}

static bool is_user_code(const struct profile_image *image)
{
    return image->kind != IMAGE_KERNEL && image->kind != IMAGE_MARKER;
}

static void mark_new_stacks(struct sieve *sieve)
{
    const struct profile *profile = sieve->profile;

    while (sieve->function_marks.count < profile->functions.count)
        array_push(&sieve->function_marks, mark_function(sieve, sieve->function_marks.count));
    array_extend(&sieve->frame_marks, 1);
    while (sieve->frame_marks.count < profile->frames.count)
        array_push(&sieve->frame_marks, mark_frame(sieve, (uint32_t)sieve->frame_marks.count));
    array_extend(&sieve->stacks, 1);
    for (uint32_t row = (uint32_t)sieve->stacks.count; row < profile->stacks.count; row++) {
        struct profile_stack stack = profile->stacks.items[row];
        struct sieve_stack caller = sieve->stacks.items[stack.caller];
        /* A kernel thread has no user function to count for, and keeps its stack. */
        bool hidden = sieve->filter->hide_kernel && caller.shown &&
                      frame_image(profile, stack.frame)->kind == IMAGE_KERNEL &&
                      is_user_code(frame_image(profile, profile->stacks.items[caller.shown].frame));
        uint8_t marks = (caller.marks & ~MARK_OTHER_CODE) | sieve->frame_marks.items[stack.frame];

        if (hidden)
            marks = (marks & ~MARK_OTHER_CODE) | (caller.marks & MARK_OTHER_CODE);
        array_push(&sieve->stacks, (struct sieve_stack){hidden ? caller.shown : row, marks});
    }
}

static bool looks_at_code(const struct filter *filter)
{
    for (enum criterion criterion = MATCH_IMAGE; criterion <= MATCH_STACK; criterion++)
        if (filter_uses(filter, criterion))
            return true;
    return filter->hide_kernel || filter->programs_only;
}

static void aim_at_stacks(struct sieve *sieve, const struct input *input)
{
    size_t count = input->tables->stacks.count;

    if (!input->stack_rows.count && !looks_at_code(sieve->filter))
        return;
    mark_new_stacks(sieve);
    array_reserve(&sieve->stack_rows, count);
    sieve->stack_rows.count = count;
    for (size_t i = 0; i < count; i++) {
        size_t row = input->stack_rows.count ? input->stack_rows.items[i] : i;
        struct sieve_stack stack = sieve->stacks.items[row];

        sieve->stack_rows.items[i] = stack.marks == MARK_FOCUSED ? stack.shown : 0;
    }
}

static uint32_t first_thread_of_its_name(struct sieve *sieve, uint32_t thread)
{
    const char *name = sieve->profile->threads.items[thread].name;
    uint32_t id = interner_add(&sieve->thread_names, string_bytes(name));

    if (id > sieve->thread_of_name.count)
        array_push(&sieve->thread_of_name, thread);
    return sieve->thread_of_name.items[id - 1];
}

/* Returns whether it matters which thread a sample has. */
static bool aim_at_threads(struct sieve *sieve, const struct input *input)
{
    bool by_name = (sieve->keys & (BY_THREAD | BY_THREAD_NAME)) == BY_THREAD_NAME;
    bool matters = sieve->keys & (BY_THREAD | BY_THREAD_NAME);

    sieve->threads.count = 0;
    array_extend(&sieve->threads, input->tables->threads.count);
    for (uint32_t i = 1; i < sieve->threads.count; i++) {
        struct sieve_thread *thread = &sieve->threads.items[i];
        uint32_t row = input->thread_offset + i;

        if (filter_passes(sieve->filter, MATCH_PID, MATCH_LABEL, sieve->profile, row))
            thread->row = by_name ? first_thread_of_its_name(sieve, row) : row;
        thread->idle = thread_process(sieve->profile, row)->idle && !sieve->filter->idle;
        matters |= !thread->row || thread->idle;
    }
    return matters;
}

void sieve_aim(struct sieve *sieve, const struct input *input, bool whole)
{
    const struct filter *filter = sieve->filter;
    const struct profile *tables = input->tables;

    sieve->event = 0;
    for (uint32_t i = 1; i < tables->events.count && !sieve->event; i++)
        if (same_string(tables->events.items[i].name, sieve->event_name))
            sieve->event = i;
    sieve->waits = tables->events.items[sieve->event].off_cpu;
    sieve->time_shift_ns = input_time_shift_ns(input, sieve->profile);
    aim_at_stacks(sieve, input);

    sieve->columns = whole ? ALL_COLUMNS : COLUMN_BIT(COLUMN_STACK) | COLUMN_BIT(COLUMN_WEIGHT);
    if (aim_at_threads(sieve, input))
        sieve->columns |= COLUMN_BIT(COLUMN_THREAD);
    if (!sieve->event || tables->events.count > 2)
        sieve->columns |= COLUMN_BIT(COLUMN_EVENT);
    if (filter_has_time(filter))
        sieve->columns |= COLUMN_BIT(COLUMN_TIME);
    if (sieve->keys & BY_CPU || filter_uses(filter, MATCH_CPU))
        sieve->columns |= COLUMN_BIT(COLUMN_CPU);
    if (sieve->waits)
        sieve->columns |= COLUMN_BIT(COLUMN_STATE);
}

void sieve_free(struct sieve *sieve)
{
    array_free(&sieve->function_marks);
    array_free(&sieve->frame_marks);
    array_free(&sieve->stacks);
    interner_free(&sieve->thread_names);
    array_free(&sieve->thread_of_name);
    array_free(&sieve->stack_rows);
    array_free(&sieve->threads);
}

static void clip_to_time(const struct sieve *sieve, const struct sample_block *block)
{
    uint64_t *times = block->columns[COLUMN_TIME], *weights = block->columns[COLUMN_WEIGHT];
    uint64_t *stacks = block->columns[COLUMN_STACK];

    for (size_t i = 0; i < block->count; i++) {
        uint64_t start_ns = times[i] + sieve->time_shift_ns;
        uint64_t length_ns = sieve->waits ? MAX(weights[i], 1) : 1;
        uint64_t end_ns = MIN(start_ns + MIN(length_ns, UINT64_MAX - start_ns), sieve->to_ns);

        times[i] = MAX(start_ns, sieve->from_ns);
        if (times[i] >= end_ns)
            stacks[i] = 0;
        else if (sieve->waits && weights[i])
            weights[i] = end_ns - times[i];
    }
}

static void keep_cpus(const struct sieve *sieve, const struct sample_block *block)
{
    const uint64_t *cpus = block->columns[COLUMN_CPU];
    bool passes = false;

    for (size_t i = 0; i < block->count; i++) {
        if (!i || cpus[i] != cpus[i - 1])
            passes = filter_passes(sieve->filter, MATCH_CPU, MATCH_CPU, sieve->profile,
                                   (uint32_t)cpus[i]);
        if (!passes)
            block->columns[COLUMN_STACK][i] = 0;
    }
}

static void keep_threads(const struct sieve *sieve, const struct sample_block *block,
                         struct amount *idle)
{
    uint64_t *threads = block->columns[COLUMN_THREAD], *stacks = block->columns[COLUMN_STACK];

    for (size_t i = 0; i < block->count; i++) {
        struct sieve_thread thread = sieve->threads.items[threads[i]];

        threads[i] = thread.row;
        if (thread.idle && thread.row && stacks[i])
            amount_add(idle, (struct amount){1, block->columns[COLUMN_WEIGHT][i]});
        if (thread.idle || !thread.row)
            stacks[i] = 0;
    }
}

void sieve_block(const struct sieve *sieve, struct sample_block *block, struct amount *idle)
{
    uint64_t *stacks = block->columns[COLUMN_STACK];
    const uint64_t *events = block->columns[COLUMN_EVENT];
    const uint32_t *stack_rows = sieve->stack_rows.items;
    size_t count = block->count;

    if (sieve->stack_rows.count)
        for (size_t i = 0; i < count; i++)
            stacks[i] = stack_rows[stacks[i]];
    if (sieve->columns & COLUMN_BIT(COLUMN_EVENT))
        for (size_t i = 0; i < count; i++)
            stacks[i] = events[i] == sieve->event ? stacks[i] : 0;
    if (sieve->columns & COLUMN_BIT(COLUMN_TIME))
        clip_to_time(sieve, block);
    if (filter_uses(sieve->filter, MATCH_CPU))
        keep_cpus(sieve, block);
    if (sieve->columns & COLUMN_BIT(COLUMN_THREAD))
        keep_threads(sieve, block, idle);
}
