#include "convert/timeline/repeats.h"

#include "tests/unit/test.h"

enum { PID = 7, READINGS = 1000, STEP_NS = 100 };

static void read_at(struct history *history, uint64_t time_ns, uint64_t inode, uint32_t tid)
{
    struct tape_mapping mapping = {0x1000, 0x1000, .path = "/bin/program", .inode = inode};
    struct tape_process process = {PID,
                                   .before_ns = time_ns,
                                   time_ns + 1,
                                   .threads = {&(struct tape_thread){tid}, 1},
                                   {&mapping, 1}};

    wire_copy(&tape_process_schema, &process, array_add(&history->readings));
}

static const struct tape_process *reading_at(const struct history *history, uint64_t time_ns)
{
    array_each (reading, &history->readings)
        if (reading->before_ns == time_ns)
            return reading;
    return NULL;
}

TEST(only_readings_that_tell_something_are_kept)
{
    enum { MOVED = 200, NEW_THREAD = 400, AFTER_GAP = 600 };
    struct repeat_finder finder = {0};
    struct history history = {0};

    history_add_gap(&history, AFTER_GAP * STEP_NS - 20, AFTER_GAP * STEP_NS - 10);
    for (uint64_t i = 1; i <= READINGS; i++) {
        read_at(&history, i * STEP_NS, i < MOVED ? 1 : 2, i < NEW_THREAD ? PID : PID + 1);
        history_drop_repeats(&history, &finder, i * STEP_NS);
    }
    ck_assert_uint_lt(history.readings.count, READINGS / 10);
    for (size_t i = 0; i < 5; i++) {
        uint64_t number = ((uint64_t[]){1, MOVED - 1, MOVED, AFTER_GAP - 1, AFTER_GAP})[i];

        ck_assert_uint_eq(reading_at(&history, number * STEP_NS)->mappings.count, 1);
    }
    ck_assert_uint_eq(reading_at(&history, (uint64_t)NEW_THREAD * STEP_NS)->threads.items[0].tid,
                      PID + 1);
    repeat_finder_free(&finder);
    history_free(&history);
}
