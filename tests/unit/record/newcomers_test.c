#include "format/support/units.h"
#include "record/survey/newcomers.h"
#include "tests/unit/test.h"

enum { PARENT = 10, CHILD = 11, THREAD = 12 };

static void see(struct newcomers *newcomers, uint32_t type, uint32_t pid, uint32_t tid,
                uint32_t parent_pid)
{
    const uint32_t body[] = {pid, parent_pid, tid, parent_pid, 0, 0};
    struct kernel_record record = {type, 0, {(const uint8_t *)body, sizeof body}};

    newcomers_see_record(newcomers, &record, &(struct record_origin){.pid = pid, .tid = tid});
}

/* All that was seen happened at time 0. `*last` stays as it is if there is none. */
static size_t take(struct newcomers *newcomers, uint64_t ms, bool all, struct newcomer *last)
{
    newcomer_array taken = {0};

    newcomers_take(newcomers, ms * NS_PER_MS, all, &taken);

    size_t count = taken.count;

    if (count)
        *last = *array_last(&taken);
    array_free(&taken);
    return count;
}

TEST(a_child_is_looked_at_once_it_is_old_enough_or_a_snapshot_is_due)
{
    struct newcomers *newcomers = newcomers_new(false);
    struct newcomer child = {0};

    see(newcomers, PERF_RECORD_FORK, CHILD, CHILD, PARENT);
    ck_assert_uint_eq(take(newcomers, 1, false, &child), 0);
    ck_assert_uint_eq(take(newcomers, 2, true, &child), 1);
    ck_assert(child.pid == CHILD && !child.outlived_tick);
    ck_assert_uint_eq(take(newcomers, 100, false, &child), 1);
    ck_assert(child.outlived_tick);
    ck_assert_uint_eq(take(newcomers, 200, true, &child), 0);
    newcomers_free(newcomers);
}
END_TEST

TEST_EACH(a_child_whose_main_thread_exits_is_looked_at_only_if_it_has_others, 2)
{
    struct newcomers *newcomers = newcomers_new(false);
    struct newcomer child = {0};

    /* Another CPU's ring was copied first. */
    see(newcomers, PERF_RECORD_EXIT, CHILD, CHILD, PARENT);
    see(newcomers, PERF_RECORD_FORK, CHILD, CHILD, PARENT);
    if (_i)
        see(newcomers, PERF_RECORD_FORK, CHILD, THREAD, CHILD);
    ck_assert_uint_eq(take(newcomers, 100, false, &child), _i);
    ck_assert(!child.outlived_tick);
    newcomers_free(newcomers);
}
END_TEST

TEST(an_unknown_pid_in_a_cgroup_has_moved_in_once_for_each_life)
{
    struct newcomers *newcomers = newcomers_new(true);
    struct newcomer mover = {0};

    newcomers_see_in_snapshot(newcomers, PARENT);
    for (int life = 0; life < 2; life++) {
        see(newcomers, PERF_RECORD_SAMPLE, PARENT, PARENT, 0);
        see(newcomers, PERF_RECORD_SAMPLE, CHILD, CHILD, 0);
        see(newcomers, PERF_RECORD_SAMPLE, CHILD, THREAD, 0);
        ck_assert_uint_eq(take(newcomers, 1, false, &mover), 1);
        ck_assert(mover.pid == CHILD && mover.moved_in);
        see(newcomers, PERF_RECORD_EXIT, CHILD, CHILD, 0);
        see(newcomers, PERF_RECORD_SAMPLE, CHILD, CHILD, 0);
        ck_assert_uint_eq(take(newcomers, 2, false, &mover), 0);
    }
    newcomers_free(newcomers);
}
END_TEST
