#include "format/support/units.h"
#include "record/snapshot/read_schedule.h"
#include "tests/unit/test.h"

enum { PARENT = 10, CHILD = 11, THREAD = 12 };

static void see(struct read_schedule *schedule, uint32_t type, uint32_t pid, uint32_t tid,
                uint32_t parent_pid)
{
    const uint32_t body[] = {pid, parent_pid, tid, parent_pid, 0, 0};
    struct kernel_record record = {type, 0, {(const uint8_t *)body, sizeof body}};

    read_schedule_see_record(schedule, &record, &(struct record_origin){.pid = pid, .tid = tid});
}

/* All that was seen happened at time 0. Leaves out the reads of sampled processes. */
static size_t take(struct read_schedule *schedule, uint64_t ms, bool all, struct due_read *last)
{
    due_reads taken = {0};

    read_schedule_take(schedule, ms * NS_PER_MS, all, &taken);

    size_t count = 0;

    array_each (due, &taken) {
        if (due->cause != READ_SAMPLED) {
            *last = *due;
            count++;
        }
    }
    array_free(&taken);
    return count;
}

TEST(a_child_is_looked_at_once_it_is_old_enough_or_a_snapshot_is_due)
{
    struct read_schedule *schedule = read_schedule_new(false);
    struct due_read child = {0};

    see(schedule, PERF_RECORD_FORK, CHILD, CHILD, PARENT);
    ck_assert_uint_eq(take(schedule, 1, false, &child), 0);
    ck_assert_uint_eq(take(schedule, 2, true, &child), 1);
    ck_assert(child.pid == CHILD && !child.outlived_tick);
    ck_assert_uint_eq(take(schedule, 100, false, &child), 1);
    ck_assert(child.outlived_tick);
    ck_assert_uint_eq(take(schedule, 200, true, &child), 0);
    read_schedule_free(schedule);
}
END_TEST

TEST_EACH(a_child_whose_main_thread_exits_is_looked_at_only_if_it_has_others, 2)
{
    struct read_schedule *schedule = read_schedule_new(false);
    struct due_read child = {0};

    /* Another CPU's ring was copied first. */
    see(schedule, PERF_RECORD_EXIT, CHILD, CHILD, PARENT);
    see(schedule, PERF_RECORD_FORK, CHILD, CHILD, PARENT);
    if (_i)
        see(schedule, PERF_RECORD_FORK, CHILD, THREAD, CHILD);
    ck_assert_uint_eq(take(schedule, 100, false, &child), _i);
    ck_assert(!child.outlived_tick);
    read_schedule_free(schedule);
}
END_TEST

TEST(an_unknown_pid_in_a_cgroup_has_moved_in_once_for_each_life)
{
    struct read_schedule *schedule = read_schedule_new(true);
    struct due_read mover = {0};

    read_schedule_see_in_snapshot(schedule, PARENT);
    for (int life = 0; life < 2; life++) {
        see(schedule, PERF_RECORD_SAMPLE, PARENT, PARENT, 0);
        see(schedule, PERF_RECORD_SAMPLE, CHILD, CHILD, 0);
        see(schedule, PERF_RECORD_SAMPLE, CHILD, THREAD, 0);
        ck_assert_uint_eq(take(schedule, 1, false, &mover), 1);
        ck_assert(mover.pid == CHILD && mover.cause == READ_MOVED_IN);
        see(schedule, PERF_RECORD_EXIT, CHILD, CHILD, 0);
        see(schedule, PERF_RECORD_SAMPLE, CHILD, CHILD, 0);
        ck_assert_uint_eq(take(schedule, 2, false, &mover), 0);
    }
    read_schedule_free(schedule);
}
END_TEST

TEST(a_sampled_process_is_read_again_only_now_and_then)
{
    struct read_schedule *schedule = read_schedule_new(false);
    due_reads taken = {0};

    for (uint64_t ms = 0; ms < 2000; ms++) {
        if (ms < 1000)
            see(schedule, PERF_RECORD_SAMPLE, PARENT, THREAD, 0);
        read_schedule_take(schedule, ms * NS_PER_MS, false, &taken);
    }
    ck_assert_uint_eq(taken.count, 6);
    ck_assert(taken.items[5].pid == PARENT && taken.items[5].cause == READ_SAMPLED);
    array_free(&taken);
    read_schedule_free(schedule);
}
END_TEST
