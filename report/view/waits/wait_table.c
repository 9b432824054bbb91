#include "report/view/waits/wait_table.h"

#include "report/source/lookup.h"

bool wait_table_init(struct wait_table *waits, struct layout *layout, enum side side,
                     struct error *err)
{
    const struct selection *selection = layout->groups.grouping.sides[side];

    *waits = (struct wait_table){layout, selection};
    if (!selection->event->off_cpu)
        return fail_usage(err, "the event %s has no waits", selection->event->name) ||
               fail_advice(err, "leave out --event.");
    wait_stacks_update(&waits->stacks, &selection->profile);
    return side == SIDE_BASE || wait_index_load(&waits->index, selection, err);
}

void wait_table_free(struct wait_table *waits)
{
    wait_stacks_free(&waits->stacks);
    wait_index_free(&waits->index);
    array_free(&waits->frames);
}

bool wait_table_sets_idle_apart(const struct wait_table *waits, uint64_t busy_ns)
{
    return !waits->selection->filter.idle && busy_ns >= MIN_BUSY_WAITS_NS;
}

static struct cell label(const struct wait_table *waits, enum field field, struct subject subject)
{
    subject.selection = waits->selection;
    return field_value(field, &subject, &waits->layout->groups.grouping,
                       &waits->layout->table->strings);
}

struct cell wait_thread_cell(const struct wait_table *waits, enum field field, uint32_t thread)
{
    return thread ? label(waits, field, (struct subject){.thread = thread}) : (struct cell){0};
}

static struct cell frame_cell(const struct wait_table *waits, uint32_t frame)
{
    uint32_t function = waits->selection->profile.frames.items[frame].function;

    return label(waits, FIELD_SYMBOL, (struct subject){.frame = frame, .function = function});
}

struct cell wait_symbol_cell(const struct wait_table *waits, uint32_t stack)
{
    const struct profile *profile = &waits->selection->profile;
    uint32_t frame = profile->stacks.items[waits->stacks.rows.items[stack].own_part].frame;

    if (!stack)
        return (struct cell){0};
    return frame_cell(waits, waits->layout->groups.grouping.inlines ? frame
                                                                    : frame_holder(profile, frame));
}

static struct cell names_cell(struct wait_table *waits, uint32_t stack, bool only_kernel)
{
    const struct profile *profile = &waits->selection->profile;
    struct buffer names = {0};

    stack_frames(profile, stack, waits->layout->groups.grouping.inlines, &waits->frames);
    array_each (frame, &waits->frames)
        if (!only_kernel || frame_image(profile, *frame)->kind == IMAGE_KERNEL)
            list_put(&names, frame_cell(waits, *frame).text);
    return table_list_cell(waits->layout->table, &names);
}

struct cell wait_stack_cell(struct wait_table *waits, uint32_t stack)
{
    bool whole = waits->layout->report->options->show_kernel;

    return names_cell(waits, whole ? stack : waits->stacks.rows.items[stack].call_part, false);
}

struct cell wait_kernel_stack_cell(struct wait_table *waits, uint32_t stack)
{
    return names_cell(waits, stack, true);
}

struct cell wait_kind_word(const struct wait_facts *facts)
{
    return text_cell(facts->flags & WAIT_IS_THROTTLED ? "throttled" : wait_kind_names[facts->kind]);
}

void wait_table_add_chain_columns(struct table *table)
{
    static const struct column columns[CHAIN_COLUMN_COUNT] = {
        {"chain", NULL, CELL_LIST},         {"origin_tid", NULL, CELL_NUMBER},
        {"origin_thread", NULL, CELL_NAME}, {"origin_symbol", NULL, CELL_SYMBOL},
        {"origin_kind", NULL, CELL_WORD},
    };

    for (size_t i = 0; i < COUNT_OF(columns); i++)
        array_push(&table->columns, columns[i]);
}

void wait_table_fill_chain(struct wait_table *waits, const struct wake_chain *chain,
                           struct cell *cells)
{
    const struct single_wait *last = chain->waits[chain->count - 1];
    struct buffer names = {0};

    for (size_t i = 0; i < chain->count && chain->waits[i]->facts.waker_thread; i++)
        list_put(&names,
                 wait_thread_cell(waits, FIELD_THREAD, chain->waits[i]->facts.waker_thread).text);
    cells[0] = table_list_cell(waits->layout->table, &names);
    if (!cells[0].set)
        return;

    /* The chain starts with a thread that was running, or that waited for none of the target's. */
    bool was_running = last->facts.waker_thread;
    uint32_t thread = was_running ? last->facts.waker_thread : last->thread;

    cells[1] = wait_thread_cell(waits, FIELD_TID, thread);
    cells[2] = wait_thread_cell(waits, FIELD_THREAD, thread);
    cells[3] = wait_symbol_cell(waits, was_running ? last->facts.waker_stack : last->stack);
    cells[4] = text_cell(was_running ? "running" : wait_kind_names[last->facts.kind]);
}

static struct cell *add_text_row(struct wait_table *waits, struct cell kind, uint32_t thread,
                                 uint32_t stack, struct chain_style style)
{
    struct table *table = waits->layout->table;
    struct cell place = style.whole_stacks ? wait_stack_cell(waits, stack)
                        : thread           ? wait_symbol_cell(waits, stack)
                                           : (struct cell){0};
    struct cell *cells = table_add_row(table, (struct row){0});
    struct cell *text = cells + table->columns.count - TEXT_COLUMN_COUNT;

    text[TEXT_KIND] = kind;
    text[TEXT_TID] = wait_thread_cell(waits, FIELD_TID, style.hides_tids ? 0 : thread);
    text[TEXT_THREAD] = wait_thread_cell(waits, FIELD_THREAD, thread);
    text[TEXT_PLACE] = place;
    return cells;
}

void wait_table_add_chain_rows(struct wait_table *waits, const struct wake_chain *chain,
                               struct chain_style style)
{
    static const char *const outsiders[WAKER_TYPE_END] = {
        [WAKER_OTHER_PROCESS] = "[another process]",
        [WAKER_INTERRUPT] = "[interrupt]",
        [WAKER_TIMER] = "[timer]",
    };
    size_t first_text = waits->layout->table->columns.count - TEXT_COLUMN_COUNT;

    if (waits->layout->report->options->format != FORMAT_TEXT)
        return;
    for (size_t i = 0; i < chain->count; i++) {
        const struct single_wait *wait = chain->waits[i];
        const struct wait_facts *facts = &wait->facts;
        struct cell *cells;

        if (i) {
            cells = add_text_row(waits, wait_kind_word(facts), wait->thread, wait->stack, style);
            if (style.length_column)
                cells[style.length_column] = number_cell(facts->length_ns);
        }
        if (!facts->waker)
            break;
        cells =
            add_text_row(waits, text_cell("  by"), facts->waker_thread, facts->waker_stack, style);
        if (!facts->waker_thread)
            cells[first_text + TEXT_THREAD] = text_cell(outsiders[facts->waker]);
    }
}
