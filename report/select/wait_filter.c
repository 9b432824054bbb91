#include "report/select/wait_filter.h"

#include "report/source/lookup.h"

/* Each gives the merged profile's row; or 0, also for a number that a damaged field holds. */
static uint32_t merged_stack(const struct wait_filter *filter, uint64_t row)
{
    const struct input *input = filter->input;

    if (row >= input->tables->stacks.count)
        return 0;
    return input->stack_rows.count ? input->stack_rows.items[row] : (uint32_t)row;
}

static uint32_t merged_thread(const struct wait_filter *filter, uint64_t row)
{
    const struct input *input = filter->input;

    return row && row < input->tables->threads.count ? input->thread_offset + (uint32_t)row : 0;
}

static const struct wait_stack *stack_at(const struct wait_filter *filter, uint64_t row)
{
    return &filter->stacks.rows.items[merged_stack(filter, row)];
}

static bool is_blocked_at(const struct wait_filter *filter, const struct sample_block *block,
                          size_t row)
{
    return block->columns[COLUMN_EVENT][row] == filter->event &&
           block->columns[COLUMN_STATE][row] != STATE_PREEMPTED;
}

static struct wait_cause cause_at(const struct wait_filter *filter,
                                  const struct sample_block *block, size_t row)
{
    uint32_t thread = merged_thread(filter, block->columns[COLUMN_THREAD][row]);

    return wait_stack_cause(stack_at(filter, block->columns[COLUMN_STACK][row]),
                            thread_recording(filter->profile, thread)->header.machine,
                            sample_block_field(block, WAIT_FIELD_SYSCALL, row));
}

/* A thread stays the same when it takes another name. */
static uint32_t thread_number(const struct wait_filter *filter, uint64_t row)
{
    uint32_t thread = merged_thread(filter, row);

    return thread ? filter->profile->threads.items[thread].lifetime ?: UINT32_MAX : 0;
}

static void see_wait(struct wait_filter *filter, const struct sample_block *block, size_t row)
{
    const struct wait_stack *stack = stack_at(filter, block->columns[COLUMN_STACK][row]);
    uint64_t thread = block->columns[COLUMN_THREAD][row];
    uint64_t flags = sample_block_field(block, WAIT_FIELD_FLAGS, row);
    uint64_t waker_stack = sample_block_field(block, WAIT_FIELD_WAKER_STACK, row);

    idle_waits_see(
        &filter->idle,
        &(struct blocked_time){
            .process = filter->profile->threads.items[merged_thread(filter, thread)].process,
            .thread = thread_number(filter, thread),
            .place = stack->place,
            .depth = stack->own_depth,
            .habit = cause_at(filter, block, row).habit,
            .ns = amount_of_row(block, row).weight,
            .waker = thread_number(filter, sample_block_field(block, WAIT_FIELD_WAKER_THREAD, row)),
            .was_answered = !(flags & WAIT_IS_OPEN) &&
                            sample_block_field(block, WAIT_FIELD_WAKER, row) != WAKER_TIMER &&
                            !wait_stack_is_no_answer(stack_at(filter, waker_stack)),
            .began_earlier = flags & WAIT_BEGAN_EARLIER,
            .is_open = flags & WAIT_IS_OPEN,
        });
}

/* A block that cannot be read is left for the scan to report. */
static void find_idle(struct wait_filter *filter)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct sample_block block = {0};
    struct error ignored;

    for (size_t i = 0; i < input_block_count(filter->input) &&
                       input_read_block(filter->input, i, WAIT_COLUMNS, unpacker, &block, &ignored);
         i++)
        for (size_t row = 0; row < block.count; row++)
            if (is_blocked_at(filter, &block, row))
                see_wait(filter, &block, row);
    idle_waits_judge(&filter->idle);
    sample_block_free(&block);
    chunk_unpacker_free(unpacker);
}

void wait_filter_prepare(struct wait_filter *filter, const struct profile *merged,
                         const struct input *input, uint32_t event, bool finds_idle)
{
    idle_waits_free(&filter->idle);
    *filter = (struct wait_filter){filter->stacks, {{0}}, merged, input, event};
    wait_stacks_update(&filter->stacks, merged);
    if (finds_idle)
        find_idle(filter);
}

void wait_filter_free(struct wait_filter *filter)
{
    wait_stacks_free(&filter->stacks);
    idle_waits_free(&filter->idle);
}

static void judge_row(const struct wait_filter *filter, struct sample_block *block, size_t row)
{
    uint64_t *const *fields = block->fields;
    struct wait_cause cause = {WAIT_CPU};

    if (block->columns[COLUMN_EVENT][row] != filter->event) {
        for (size_t slot = 0; slot <= JUDGED_IDLE; slot++)
            fields[slot][row] = 0;
        block->columns[COLUMN_STATE][row] = STATE_RUNNING;
        return;
    }
    if (is_blocked_at(filter, block, row))
        cause = cause_at(filter, block, row);
    fields[JUDGED_KIND][row] = cause.kind;
    fields[JUDGED_IDLE][row] =
        idle_waits_has(&filter->idle, thread_number(filter, block->columns[COLUMN_THREAD][row]),
                       stack_at(filter, block->columns[COLUMN_STACK][row])->place, cause.habit);

    uint64_t *type = &fields[WAIT_FIELD_WAKER][row],
             *thread = &fields[WAIT_FIELD_WAKER_THREAD][row];

    *thread = *type == WAKER_THREAD ? merged_thread(filter, *thread) : 0;
    if (*type >= WAKER_TYPE_END || (*type == WAKER_THREAD && !*thread))
        *type = WAKER_UNKNOWN;
    fields[WAIT_FIELD_WAKER_STACK][row] = merged_stack(filter, fields[WAIT_FIELD_WAKER_STACK][row]);
}

void wait_filter_judge(const struct wait_filter *filter, struct sample_block *block)
{
    sample_block_add_fields(block, JUDGED_IDLE + 1);
    for (size_t row = 0; row < block->count; row++)
        judge_row(filter, block, row);
}

struct wait_facts wait_facts_at(const struct sample_block *block, size_t row)
{
    uint64_t *const *fields = block->fields;

    return (struct wait_facts){
        .kind = wait_kind_at(block, row),
        .flags = (unsigned)fields[WAIT_FIELD_FLAGS][row],
        .idle = wait_is_idle_at(block, row),
        .sampled = fields[WAIT_FIELD_LENGTH][row] != 0,
        .length_ns = fields[WAIT_FIELD_LENGTH][row] ?: block->columns[COLUMN_WEIGHT][row],
        .waker = (enum waker_type)fields[WAIT_FIELD_WAKER][row],
        .waker_thread = (uint32_t)fields[WAIT_FIELD_WAKER_THREAD][row],
        .waker_stack = (uint32_t)fields[WAIT_FIELD_WAKER_STACK][row],
    };
}
