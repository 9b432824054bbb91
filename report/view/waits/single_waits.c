/* The view of single waits, the longest first. */
#include <math.h>

#include "format/support/units.h"
#include "report/view/waits/wait_table.h"

enum {
    START_TEXT,
    START,
    DURATION,
    WEIGHT,
    KIND,
    PID,
    TID,
    THREAD,
    HOST,
    CPU,
    SYMBOL,
    STACK,
    KERNEL_STACK,
    THROTTLED,
    OPEN,
    BEGAN_EARLIER,
    IDLE,
    WAKER,
    WAKER_PID,
    WAKER_TID,
    WAKER_THREAD_NAME,
    WAKER_STACK,
    WAKER_KERNEL_STACK,
    CHAIN,
    BASE_DURATION = CHAIN + CHAIN_COLUMN_COUNT, /* these two only in a diff */
    GROWTH,
};

static const struct column columns[CHAIN] = {
    [START_TEXT] = {NULL, "start", CELL_WORD},
    [START] = {"start_ns", NULL, CELL_DURATION},
    [DURATION] = {"duration_ns", "length", CELL_DURATION},
    [WEIGHT] = {"weight", NULL, CELL_DURATION},
    [KIND] = {"kind", NULL, CELL_WORD},
    [PID] = {"pid", NULL, CELL_NUMBER},
    [TID] = {"tid", NULL, CELL_NUMBER},
    [THREAD] = {"thread", NULL, CELL_NAME},
    [HOST] = {"host", NULL, CELL_NAME},
    [CPU] = {"cpu", NULL, CELL_NUMBER},
    [SYMBOL] = {"symbol", NULL, CELL_SYMBOL},
    [STACK] = {"stack", NULL, CELL_LIST},
    [KERNEL_STACK] = {"kernel_stack", NULL, CELL_LIST},
    [THROTTLED] = {"throttled", NULL, CELL_FLAG},
    [OPEN] = {"open", NULL, CELL_FLAG},
    [BEGAN_EARLIER] = {"began_earlier", NULL, CELL_FLAG},
    [IDLE] = {"idle", NULL, CELL_FLAG},
    [WAKER] = {"waker", NULL, CELL_WORD},
    [WAKER_PID] = {"waker_pid", NULL, CELL_NUMBER},
    [WAKER_TID] = {"waker_tid", NULL, CELL_NUMBER},
    [WAKER_THREAD_NAME] = {"waker_thread", NULL, CELL_NAME},
    [WAKER_STACK] = {"waker_stack", NULL, CELL_LIST},
    [WAKER_KERNEL_STACK] = {"waker_kernel_stack", NULL, CELL_LIST},
};

/* Each takes several lines of text, so more than this are for JSON and CSV, or for --top. */
enum { DEFAULT_TEXT_WAITS = 100, LINES_FOR_A_WAIT = 3 };

struct listing {
    struct layout layout;
    struct wait_table current, base;
    ARRAY(struct single_wait) waits;
    uint64_t busy_ns, longest_sampled_ns;
    bool idle_last;
    /* The longest wait of the base for each kind and function. */
    struct interner places;
    u64_array base_ns;
};

static void collect(void *context, const struct sample *sample)
{
    struct listing *listing = context;

    if (sample->state == STATE_RUNNING)
        return;
    listing->busy_ns += sample->wait.idle ? 0 : sample->weight;
    if (sample->wait.sampled)
        listing->longest_sampled_ns = MAX(listing->longest_sampled_ns, sample->wait.length_ns);
    if (selection_percent(listing->current.selection, amount_of(1, sample->wait.length_ns)) >=
        listing->layout.threshold_percent)
        array_push(&listing->waits, single_wait_of(sample));
}

static uint64_t *base_length(struct listing *listing, const struct wait_table *side, uint32_t stack,
                             enum wait_kind kind)
{
    char *key = string_printf("%d %s", kind, wait_symbol_cell(side, stack).text);
    uint32_t place = interner_add(&listing->places, string_bytes(key));

    free(key);
    array_extend(&listing->base_ns, place);
    return &listing->base_ns.items[place - 1];
}

static void collect_base(void *context, const struct sample *sample)
{
    struct listing *listing = context;
    uint64_t *ns = base_length(listing, &listing->base, sample->stack, sample->wait.kind);

    *ns = MAX(*ns, sample->wait.length_ns);
}

static int compare_waits(const void *first, const void *second, void *context)
{
    const struct listing *listing = context;
    const struct single_wait *a = first, *b = second;
    const struct profile_thread *threads = listing->current.selection->profile.threads.items;
    int order = COMPARE(b->facts.length_ns, a->facts.length_ns);

    if (listing->idle_last && a->facts.idle != b->facts.idle)
        return COMPARE(a->facts.idle, b->facts.idle);
    if (listing->layout.report->options->reverse)
        order = -order;
    order = order ?: COMPARE(a->start_ns, b->start_ns);
    return order ?: COMPARE(threads[a->thread].tid, threads[b->thread].tid);
}

static void add_columns(struct table *table, bool is_diff)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        array_push(&table->columns, columns[i]);
    wait_table_add_chain_columns(table);
    if (is_diff) {
        array_push(&table->columns, (struct column){"base_duration_ns", "before", CELL_DURATION});
        array_push(&table->columns, (struct column){"growth_percent", "change", CELL_GROWTH});
    }
    array_push(&table->columns, (struct column){NULL, "kind", CELL_WORD});
    array_push(&table->columns, (struct column){NULL, "tid", CELL_NUMBER});
    array_push(&table->columns, (struct column){NULL, "thread", CELL_NAME});
    array_push(&table->columns, (struct column){NULL, "stack", CELL_LIST});
}

static void fill_waiter(struct wait_table *waits, const struct single_wait *wait,
                        struct cell *cells)
{
    const struct wait_facts *facts = &wait->facts;
    uint64_t start_ns = wait->start_ns - MIN(wait->start_ns, waits->selection->first_ns);

    cells[START_TEXT] = text_cell(
        facts->flags & WAIT_BEGAN_EARLIER
            ? "earlier"
            : table_printf(waits->layout->table, "%6.3fs", (double)start_ns / (double)NS_PER_S));
    cells[START] = number_cell(start_ns);
    cells[DURATION] = number_cell(facts->length_ns);
    cells[WEIGHT] = number_cell(wait->amount.weight);
    cells[KIND] = text_cell(wait_kind_names[facts->kind]);
    cells[PID] = wait_thread_cell(waits, FIELD_PID, wait->thread);
    cells[TID] = wait_thread_cell(waits, FIELD_TID, wait->thread);
    cells[THREAD] = wait_thread_cell(waits, FIELD_THREAD, wait->thread);
    cells[HOST] = wait_thread_cell(waits, FIELD_HOST, wait->thread);
    cells[CPU] = wait->cpu == CPU_UNKNOWN ? (struct cell){0} : number_cell(wait->cpu);
    cells[SYMBOL] = wait_symbol_cell(waits, wait->stack);
    cells[STACK] = wait_stack_cell(waits, wait->stack);
    cells[KERNEL_STACK] = wait_kernel_stack_cell(waits, wait->stack);
    cells[THROTTLED] = number_cell(!!(facts->flags & WAIT_IS_THROTTLED));
    cells[OPEN] = number_cell(!!(facts->flags & WAIT_IS_OPEN));
    cells[BEGAN_EARLIER] = number_cell(!!(facts->flags & WAIT_BEGAN_EARLIER));
    cells[IDLE] = number_cell(facts->idle);
}

static void fill_waker(struct wait_table *waits, const struct wait_facts *facts, struct cell *cells)
{
    cells[WAKER] = text_cell(waker_type_name(facts->waker));
    cells[WAKER_PID] = wait_thread_cell(waits, FIELD_PID, facts->waker_thread);
    cells[WAKER_TID] = wait_thread_cell(waits, FIELD_TID, facts->waker_thread);
    cells[WAKER_THREAD_NAME] = wait_thread_cell(waits, FIELD_THREAD, facts->waker_thread);
    cells[WAKER_STACK] = wait_stack_cell(waits, facts->waker_stack);
    cells[WAKER_KERNEL_STACK] = wait_kernel_stack_cell(waits, facts->waker_stack);
}

static void add_wait(struct listing *listing, const struct single_wait *wait)
{
    struct wait_table *waits = &listing->current;
    struct table *table = listing->layout.table;
    struct wake_chain chain = wake_chain_of(&waits->index, wait);
    struct cell *cells = table_add_row(table, (struct row){.title = ""});
    struct cell *text = cells + table->columns.count - TEXT_COLUMN_COUNT;

    fill_waiter(waits, wait, cells);
    fill_waker(waits, &wait->facts, cells);
    wait_table_fill_chain(waits, &chain, &cells[CHAIN]);
    if (listing->layout.report->diff) {
        uint64_t base_ns = *base_length(listing, waits, wait->stack, wait->facts.kind);

        cells[BASE_DURATION] = base_ns ? number_cell(base_ns) : (struct cell){0};
        cells[GROWTH] =
            real_cell(base_ns ? percent_of(wait->facts.length_ns, base_ns) - 100 : INFINITY);
    }
    text[TEXT_KIND] = wait_kind_word(&wait->facts);
    text[TEXT_TID] = cells[TID];
    text[TEXT_THREAD] = cells[THREAD];
    text[TEXT_PLACE] = cells[STACK];
    wait_table_add_chain_rows(
        waits, &chain, (struct chain_style){.whole_stacks = true, .length_column = DURATION});
    if (wait->facts.flags & WAIT_IS_OPEN && listing->layout.report->options->format == FORMAT_TEXT)
        table_add_row(table, (struct row){0})[table->columns.count - 1] =
            text_cell("[still waiting at the end]");
}

static size_t rows_to_show(const struct listing *listing)
{
    const struct view_options *options = listing->layout.report->options;
    size_t count = listing->waits.count;

    if (options->top || options->has_threshold || options->format != FORMAT_TEXT)
        return layout_row_limit(&listing->layout, count);
    return MIN(layout_row_limit(&listing->layout, count * LINES_FOR_A_WAIT) / LINES_FOR_A_WAIT,
               DEFAULT_TEXT_WAITS);
}

static void add_rows(struct listing *listing)
{
    struct table *table = listing->layout.table;
    size_t shown = rows_to_show(listing), rest = listing->waits.count - shown;

    listing->idle_last = wait_table_sets_idle_apart(&listing->current, listing->busy_ns);
    if (listing->waits.count > 1)
        qsort_r(listing->waits.items, listing->waits.count, sizeof *listing->waits.items,
                compare_waits, listing);
    table->shape = TABLE_LISTING;
    add_columns(table, listing->layout.report->diff);
    for (size_t i = 0; i < shown; i++)
        add_wait(listing, &listing->waits.items[i]);
    if (rest && !listing->layout.report->options->top)
        table->footer = string_printf("%s more wait%s; --top all shows all.",
                                      format_count(rest).text, plural(rest));
    if (listing->longest_sampled_ns > NS_PER_MS)
        array_push(&table->warnings,
                   string_printf("Waits came faster than they could be recorded, so of those up to "
                                 "%s only some are listed.",
                                 format_duration(listing->longest_sampled_ns).text));
}

static bool tabulate(const struct report *report, struct table *table, struct error *err)
{
    struct listing listing = {0};

    layout_init(&listing.layout, report, table, OWN_ONLY);

    bool ok =
        wait_table_init(&listing.current, &listing.layout, SIDE_CURRENT, err) &&
        selection_visit(report->selection, collect, &listing, err) &&
        (!report->diff || (wait_table_init(&listing.base, &listing.layout, SIDE_BASE, err) &&
                           selection_visit(report->diff->before, collect_base, &listing, err)));

    if (ok)
        add_rows(&listing);
    wait_table_free(&listing.current);
    wait_table_free(&listing.base);
    array_free(&listing.waits);
    interner_free(&listing.places);
    array_free(&listing.base_ns);
    layout_free(&listing.layout);
    return ok;
}

const struct view waits_view = {"waits",
                                BY_STACK,
                                .takes_diff = true,
                                .shows_callers = true,
                                .tabulate = tabulate,
                                .reads_single_samples = true};
