#include "report/writer/page/rows.h"
#include "tests/unit/test.h"

enum { STACKS = 7, SAMPLES = 20000, LENGTH_NS = 1000000000, STRETCHES = 10 };

static void add(struct page_rows *rows, uint64_t time_ns, uint32_t stack, uint64_t weight)
{
    page_rows_add(rows, time_ns, (struct page_row){.stack = stack, .amount = {1, weight}});
}

TEST(samples_of_one_tick_and_stack_share_a_row)
{
    struct page_rows rows = {.tick_ns = 1000, .longest_tick_ns = LENGTH_NS, .most = 10};

    add(&rows, 5999, 1, 30);
    add(&rows, 6000, 1, 7);
    add(&rows, 5000, 1, 12);
    page_rows_settle(&rows);
    ck_assert_uint_eq(rows.tick_ns, 1000);
    ck_assert_uint_eq(rows.list.count, 2);
    ck_assert_mem_eq(&rows.list.items[0].amount, (&(struct amount){2, 42}), sizeof(struct amount));
    ck_assert_uint_eq(rows.list.items[1].tick, 6);
    array_free(&rows.list);
}

TEST_EACH(too_many_rows_cost_resolution_and_no_sample, 4)
{
    struct page_rows rows = {.tick_ns = 1, .longest_tick_ns = LENGTH_NS / STRETCHES, .most = 1000};
    struct amount expected[STRETCHES][STACKS] = {0}, found[STRETCHES][STACKS] = {0};
    uint64_t seed = (uint64_t)_i;

    for (size_t i = 0; i < SAMPLES; i++) {
        uint64_t time_ns = random_below(&seed, LENGTH_NS), weight = random_below(&seed, 1000);
        uint32_t stack = (uint32_t)random_below(&seed, STACKS);

        add(&rows, time_ns, stack, weight);
        amount_add(&expected[time_ns / rows.longest_tick_ns][stack], (struct amount){1, weight});
        ck_assert_uint_le(rows.list.count, 2 * rows.most);
    }
    page_rows_settle(&rows);
    ck_assert_uint_eq(rows.tick_ns, LENGTH_NS / 100);
    array_each (row, &rows.list)
        amount_add(&found[row->tick * rows.tick_ns / rows.longest_tick_ns][row->stack],
                   row->amount);
    ck_assert_mem_eq(found, expected, sizeof found);
    array_free(&rows.list);
}

TEST(ticks_stop_growing_where_every_sample_has_its_own_stack)
{
    struct page_rows rows = {.tick_ns = 1, .longest_tick_ns = 5000, .most = 10};

    for (uint32_t stack = 0; stack < SAMPLES; stack++)
        add(&rows, stack, stack, 1);
    page_rows_settle(&rows);
    ck_assert_uint_eq(rows.tick_ns, 1000);
    ck_assert_uint_eq(rows.list.count, SAMPLES);
    array_free(&rows.list);
}
