/*
 * The view of waiting time by who ended it. A pair is a thread's name and function on each side, so
 * that the threads of a pool share a row.
 */
#include "format/support/text.h"
#include "format/support/units.h"
#include "report/view/waits/wait_table.h"

enum {
    KIND,
    THROTTLED,
    IDLE,
    PID,
    THREAD,
    SYMBOL,
    WAKER,
    WAKER_PID,
    WAKER_THREAD_NAME,
    WAKER_SYMBOL,
    KEY_COUNT, /* those above tell pairs apart */
    TID = KEY_COUNT,
    WAKER_TID,
    CHAIN,
};

static const struct column columns[CHAIN] = {
    [KIND] = {"kind", NULL, CELL_WORD},
    [THROTTLED] = {"throttled", NULL, CELL_FLAG},
    [IDLE] = {"idle", NULL, CELL_FLAG},
    [PID] = {"pid", NULL, CELL_NUMBER},
    [THREAD] = {"thread", NULL, CELL_NAME},
    [SYMBOL] = {"symbol", NULL, CELL_SYMBOL},
    [WAKER] = {"waker", NULL, CELL_WORD},
    [WAKER_PID] = {"waker_pid", NULL, CELL_NUMBER},
    [WAKER_THREAD_NAME] = {"waker_thread", NULL, CELL_NAME},
    [WAKER_SYMBOL] = {"waker_symbol", NULL, CELL_SYMBOL},
    [TID] = {"tid", NULL, CELL_NUMBER},
    [WAKER_TID] = {"waker_tid", NULL, CELL_NUMBER},
};

enum { LINES_FOR_A_PAIR = 3 };

struct pair {
    struct cell labels[CHAIN];
    struct measure measure;
    /* The longest wait among those whose chain, by its names, has the most time. */
    struct single_wait example;
    uint32_t example_chain;
};

struct chain_sum {
    uint64_t ns;
    struct single_wait longest;
};

struct pairs {
    struct layout layout;
    struct wait_table sides[SIDE_BASE + 1];
    enum side side; /* that is being read */
    struct interner keys, chain_keys;
    ARRAY(struct pair) rows;
    ARRAY(struct chain_sum) chains;
    struct buffer key;
    uint64_t busy_ns;
};

static void label(const struct pairs *pairs, const struct single_wait *wait, struct cell *labels)
{
    const struct wait_table *waits = &pairs->sides[pairs->side];
    const struct wait_facts *facts = &wait->facts;

    labels[KIND] = text_cell(wait_kind_names[facts->kind]);
    labels[THROTTLED] = number_cell(!!(facts->flags & WAIT_IS_THROTTLED));
    labels[IDLE] = number_cell(facts->idle);
    labels[THREAD] = wait_thread_cell(waits, FIELD_THREAD, wait->thread);
    labels[SYMBOL] = wait_symbol_cell(waits, wait->stack);
    labels[WAKER] = text_cell(waker_type_name(facts->waker));
    labels[WAKER_THREAD_NAME] = wait_thread_cell(waits, FIELD_THREAD, facts->waker_thread);
    labels[WAKER_SYMBOL] = wait_symbol_cell(waits, facts->waker_thread ? facts->waker_stack : 0);
    if (pairs->layout.report->diff)
        return;
    labels[PID] = wait_thread_cell(waits, FIELD_PID, wait->thread);
    labels[TID] = wait_thread_cell(waits, FIELD_TID, wait->thread);
    labels[WAKER_PID] = wait_thread_cell(waits, FIELD_PID, facts->waker_thread);
    labels[WAKER_TID] = wait_thread_cell(waits, FIELD_TID, facts->waker_thread);
}

static void see_chain(struct pairs *pairs, uint32_t number, const struct single_wait *wait)
{
    const struct wait_table *waits = &pairs->sides[SIDE_CURRENT];
    struct wake_chain chain = wake_chain_of(&waits->index, wait);
    struct pair *pair = &pairs->rows.items[number - 1];

    pairs->key.size = 0;
    buffer_put_u32(&pairs->key, number);
    for (size_t i = 1; i < chain.count; i++) {
        const struct single_wait *link = chain.waits[i];

        cell_put_key(&pairs->key, wait_symbol_cell(waits, link->stack));
        cell_put_key(&pairs->key, wait_thread_cell(waits, FIELD_THREAD, link->facts.waker_thread));
    }

    uint32_t id = interner_add(&pairs->chain_keys, buffer_bytes(&pairs->key));

    array_extend(&pairs->chains, id + 1);

    struct chain_sum *sum = &pairs->chains.items[id];

    sum->ns += wait->amount.weight;
    if (wait->facts.length_ns >= sum->longest.facts.length_ns)
        sum->longest = *wait;
    if (sum->ns >= pairs->chains.items[pair->example_chain].ns) {
        pair->example = sum->longest;
        pair->example_chain = id;
    }
}

static void collect(void *context, const struct sample *sample)
{
    struct pairs *pairs = context;
    struct single_wait wait = single_wait_of(sample);
    struct pair seen = {0};

    if (sample->state == STATE_RUNNING)
        return;
    label(pairs, &wait, seen.labels);
    pairs->key.size = 0;
    for (size_t i = 0; i < KEY_COUNT; i++)
        cell_put_key(&pairs->key, seen.labels[i]);

    uint32_t number = interner_add(&pairs->keys, buffer_bytes(&pairs->key));

    if (number > pairs->rows.count)
        array_push(&pairs->rows, seen);

    struct pair *pair = &pairs->rows.items[number - 1];

    for (size_t i = TID; i <= WAKER_TID; i++)
        pair->labels[i].set &= pair->labels[i].number == seen.labels[i].number;
    measure_add_bucket(&pair->measure, pairs->side,
                       &(struct bucket){.state = sample->state, .amount = sample->amount});
    if (pairs->side == SIDE_CURRENT) {
        pairs->busy_ns += sample->wait.idle ? 0 : sample->amount.weight;
        see_chain(pairs, number, &wait);
    }
}

static void add_columns(struct layout *layout, size_t row_count)
{
    struct table *table = layout->table;

    layout_add_columns(layout, row_count);
    /* A pair's kind says whether it was blocked. */
    array_each (column, &table->columns)
        if (ends_with(column->key, "_ns"))
            column->heading = NULL;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        array_push(&table->columns, columns[i]);
    wait_table_add_chain_columns(table);
    array_push(&table->columns, (struct column){NULL, "kind", CELL_WORD});
    array_push(&table->columns, (struct column){NULL, "tid", CELL_NUMBER});
    array_push(&table->columns, (struct column){NULL, "thread", CELL_NAME});
    array_push(&table->columns, (struct column){NULL, "symbol", CELL_SYMBOL});
}

static void add_pair(struct pairs *pairs, const struct entry *entry)
{
    struct wait_table *waits = &pairs->sides[SIDE_CURRENT];
    const struct pair *pair = &pairs->rows.items[entry->reference];
    struct wake_chain chain = wake_chain_of(&waits->index, &pair->example);
    struct cell *cells = layout_add_row(&pairs->layout, entry, (struct row){.title = ""});
    struct cell *text = cells + CHAIN + CHAIN_COLUMN_COUNT;

    memcpy(cells, pair->labels, sizeof pair->labels);
    wait_table_fill_chain(waits, &chain, &cells[CHAIN]);
    text[TEXT_KIND] = cells[THROTTLED].number
                          ? wait_kind_word(&(struct wait_facts){.flags = WAIT_IS_THROTTLED})
                          : cells[KIND];
    text[TEXT_TID] = cells[TID];
    text[TEXT_THREAD] = cells[THREAD];
    text[TEXT_PLACE] = cells[SYMBOL];
    wait_table_add_chain_rows(waits, &chain,
                              (struct chain_style){.hides_tids = !cells[WAKER_TID].set});
}

static void add_rows(struct pairs *pairs)
{
    struct layout *layout = &pairs->layout;
    const struct view_options *options = layout->report->options;
    bool idle_last = wait_table_sets_idle_apart(&pairs->sides[SIDE_CURRENT], pairs->busy_ns);
    entry_array entries = {0}, ordered = {0};

    array_each (pair, &pairs->rows)
        array_push(&entries,
                   (struct entry){.own = &pair->measure, .reference = (uint32_t)entries.count});
    layout->table->shape = TABLE_LISTING;
    add_columns(layout, entries.count);
    layout_sort(layout, &entries);
    layout_reorder(layout, &entries);
    for (uint64_t idle = 0; idle <= 1; idle++)
        array_each (entry, &entries)
            if ((idle_last && pairs->rows.items[entry->reference].labels[IDLE].number) == idle)
                array_push(&ordered, *entry);

    size_t shown = options->top ? layout_row_limit(layout, ordered.count)
                                : layout_row_limit(layout, ordered.count * LINES_FOR_A_PAIR) /
                                      LINES_FOR_A_PAIR;

    array_each (entry, &ordered)
        if (entry < ordered.items + shown)
            add_pair(pairs, entry);
    if (shown < ordered.count && !options->top)
        layout->table->footer =
            string_printf("%s more pair%s; --top all or a pipe shows all.",
                          format_count(ordered.count - shown).text, plural(ordered.count - shown));
    array_free(&entries);
    array_free(&ordered);
}

static bool tabulate(const struct report *report, struct table *table, struct error *err)
{
    struct pairs pairs = {0};
    bool ok = true;

    layout_init(&pairs.layout, report, table, OWN_ONLY);
    for (; ok && pairs.side <= (report->diff ? SIDE_BASE : SIDE_CURRENT); pairs.side++)
        ok = wait_table_init(&pairs.sides[pairs.side], &pairs.layout, pairs.side, err) &&
             selection_visit(pairs.sides[pairs.side].selection, collect, &pairs, err);
    if (ok)
        add_rows(&pairs);
    for (size_t side = 0; side < COUNT_OF(pairs.sides); side++)
        wait_table_free(&pairs.sides[side]);
    interner_free(&pairs.keys);
    interner_free(&pairs.chain_keys);
    array_free(&pairs.rows);
    array_free(&pairs.chains);
    buffer_free(&pairs.key);
    layout_free(&pairs.layout);
    return ok;
}

const struct view wakers_view = {"wakers", BY_STACK, .takes_diff = true, .tabulate = tabulate,
                                 .reads_single_samples = true};
