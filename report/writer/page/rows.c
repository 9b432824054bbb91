#include "report/writer/page/rows.h"

enum { TICK_GROWTH = 10 };

static int by_thread_and_time(const void *left, const void *right)
{
    const struct page_row *a = left, *b = right;

    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    if (a->tick != b->tick)
        return COMPARE(a->tick, b->tick);
    return COMPARE(a->stack, b->stack) ?: COMPARE(a->state, b->state) ?: COMPARE(a->cause, b->cause);
}

static void merge(struct page_rows *rows)
{
    struct page_row *items = rows->list.items;
    size_t kept = 0;

    array_sort(&rows->list, by_thread_and_time);
    for (size_t i = 0; i < rows->list.count; i++) {
        if (kept && by_thread_and_time(&items[kept - 1], &items[i]) == 0) {
            amount_add(&items[kept - 1].amount, items[i].amount);
            items[kept - 1].carried += items[i].carried;
        } else {
            items[kept++] = items[i];
        }
    }
    rows->list.count = rows->settled = kept;
}

void page_rows_settle(struct page_rows *rows)
{
    merge(rows);
    while (rows->list.count > rows->most && rows->tick_ns <= rows->longest_tick_ns / TICK_GROWTH) {
        rows->tick_ns *= TICK_GROWTH;
        array_each (row, &rows->list) {
            row->carried = row->tick % TICK_GROWTH ? 0 : row->carried;
            row->tick /= TICK_GROWTH;
        }
        merge(rows);
    }
}

void page_rows_add(struct page_rows *rows, uint64_t time_ns, struct page_row row)
{
    row.tick = time_ns / rows->tick_ns;
    row.carried = time_ns % rows->tick_ns ? 0 : row.carried;
    array_push(&rows->list, row);
    if (rows->list.count >= 2 * MAX(rows->most, rows->settled))
        page_rows_settle(rows);
}
