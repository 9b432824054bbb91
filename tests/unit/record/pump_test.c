#include "record/pump/pump.h"
#include "tests/unit/record/simulated_rings.h"
#include "tests/unit/test.h"

enum { MEMBER = 10, STRANGER = 20, RING_BYTES = 16384, STACK_BYTES = 1024, START_NS = 1000000 };

struct bench {
    struct tape_header header;
    struct tape_totals totals;
    struct pid_filter *filter;
    struct pump *pump;
    struct simulated_ring samples, side_band;
    struct buffer out;
    bool refuses_samples;
    uint64_t time_ns;
};

static void *reserve(void *context, enum tape_kind kind, size_t size)
{
    struct bench *bench = context;

    return bench->refuses_samples && kind == TAPE_SAMPLES ? NULL : buffer_room(&bench->out, size);
}

static void commit(void *context, enum tape_kind kind UNUSED, const struct kernel_record *record,
                   const struct record_origin *origin UNUSED, const struct tape_event *event UNUSED)
{
    ((struct bench *)context)->out.size += sizeof(struct perf_event_header) + record->body.size;
}

static void bench_open(struct bench *bench, uint64_t more_sample_type)
{
    *bench = (struct bench){
        .header = {.start_ns = START_NS, .target_kind = TARGET_PIDS},
        .filter = pid_filter_new(),
        .samples = simulated_ring_new(RING_BYTES),
        .side_band = simulated_ring_new(RING_BYTES),
        .time_ns = START_NS,
    };

    struct tape_event *event = array_add(&bench->header.events);

    event->sample_type = RECORD_SAMPLE_START | more_sample_type;
    array_push(&event->ids, SIMULATED_EVENT_ID);
    pid_filter_add(bench->filter, MEMBER);
    bench->pump = pump_new(&bench->header, bench->filter, NULL, &bench->totals,
                           &(struct pump_hooks){bench, reserve, commit});
    pump_add_cpu(bench->pump, bench->samples.ring, bench->side_band.ring);
}

static void bench_close(struct bench *bench)
{
    pump_free(bench->pump);
    pid_filter_free(bench->filter);
    simulated_ring_free(&bench->samples);
    simulated_ring_free(&bench->side_band);
    wire_free(&tape_header_schema, &bench->header);
    wire_free(&tape_totals_schema, &bench->totals);
    buffer_free(&bench->out);
}

static struct record_origin next_by(struct bench *bench, uint32_t pid)
{
    return (struct record_origin){.time_ns = bench->time_ns += NS_PER_MS, pid, pid};
}

static struct kernel_record only_record(struct bench *bench)
{
    struct cursor records = cursor_over(buffer_bytes(&bench->out));
    struct kernel_record record;

    ck_assert(kernel_record_next(&records, &record));
    ck_assert_uint_eq(cursor_left(&records), 0);
    bench->out.size = 0;
    return record;
}

static void write_fork(struct bench *bench, uint32_t pid, uint32_t parent_pid)
{
    struct record_origin origin = next_by(bench, parent_pid);
    uint64_t body[] = {task_word(pid, parent_pid), task_word(pid, parent_pid), origin.time_ns};

    simulated_ring_write_other(&bench->side_band, PERF_RECORD_FORK, 0, body, sizeof body, origin);
}

TEST(a_stack_copy_loses_its_stale_tail_and_stays_a_sample)
{
    enum { STALE = 0xee, USED = 0x11, CGROUP = 42, FIRST_STACK_WORD = 7 };
    struct bench bench;

    bench_open(&bench, PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP);
    /* The ring wraps at many places of a record. */
    for (uint64_t used = 0; used <= STACK_BYTES; used++) {
        struct record_origin origin = next_by(&bench, MEMBER);
        uint64_t words[FIRST_STACK_WORD + STACK_BYTES / 8 + 2] = {
            0, SIMULATED_EVENT_ID, 0, task_word(MEMBER, MEMBER), origin.time_ns, 0, STACK_BYTES};
        struct kernel_sample sample;

        words[0] = header_word(PERF_RECORD_SAMPLE, 0, sizeof words);
        memset(words + FIRST_STACK_WORD, STALE, STACK_BYTES);
        memset(words + FIRST_STACK_WORD, USED, used);
        words[COUNT_OF(words) - 2] = used;
        words[COUNT_OF(words) - 1] = CGROUP;
        simulated_ring_write(&bench.samples, words, origin);
        pump_round(bench.pump);

        struct kernel_record record = only_record(&bench);
        size_t padded = MAX((used + 7) / 8 * 8, 8);

        ck_assert(kernel_sample_parse(bench.header.events.items, &record, &sample));
        ck_assert(bytes_equal(sample.stack,
                              (struct bytes){(const uint8_t *)(words + FIRST_STACK_WORD), used}));
        ck_assert_uint_eq(sample.cgroup, CGROUP);
        ck_assert_uint_eq(record.body.size, sizeof words - sizeof *words - STACK_BYTES + padded);
        ck_assert_ptr_null(memchr(sample.stack.data, STALE, padded));
    }
    bench_close(&bench);
}
END_TEST

TEST(throttling_is_timed_and_names_no_stranger)
{
    const uint64_t body[3] = {0};
    struct bench bench;

    bench_open(&bench, 0);
    for (uint32_t type = PERF_RECORD_THROTTLE; type <= PERF_RECORD_UNTHROTTLE; type++) {
        simulated_ring_write_other(&bench.samples, type, 0, body, sizeof body,
                                   next_by(&bench, STRANGER));
        pump_round(bench.pump);

        struct kernel_record record = only_record(&bench);

        ck_assert_uint_eq(record_origin_of(&record).pid, UINT32_MAX);
        ck_assert_uint_eq(record_origin_of(&record).tid, UINT32_MAX);
        ck_assert_uint_eq(record_origin_of(&record).time_ns, bench.time_ns);
    }
    ck_assert_uint_eq(bench.totals.throttles, 1);
    ck_assert_uint_eq(bench.totals.throttled_ns, NS_PER_MS);
    bench_close(&bench);
}
END_TEST

TEST(a_switch_does_not_name_the_neighbour)
{
    const uint64_t to_stranger = task_word(STRANGER, STRANGER),
                   to_member = task_word(MEMBER, MEMBER);
    struct bench bench;

    bench_open(&bench, 0);
    simulated_ring_write_other(&bench.samples, PERF_RECORD_SWITCH_CPU_WIDE, 0, &to_stranger,
                               sizeof to_stranger, next_by(&bench, MEMBER));
    simulated_ring_write_other(&bench.samples, PERF_RECORD_SWITCH_CPU_WIDE, 0, &to_member,
                               sizeof to_member, next_by(&bench, STRANGER));
    pump_round(bench.pump);

    struct kernel_record record = only_record(&bench);

    ck_assert_uint_eq(record_origin_of(&record).pid, MEMBER);
    ck_assert_uint_eq(word_at(record.body, 0), UINT64_MAX);
    bench_close(&bench);
}
END_TEST

static void overfill_samples(struct bench *bench, uint64_t lost)
{
    for (lost += bench->samples.lost; bench->samples.lost < lost;)
        simulated_ring_write_sample(&bench->samples, next_by(bench, MEMBER));
}

static void report_loss(struct bench *bench)
{
    ck_assert(!pump_round(bench->pump).blocked);
    ck_assert(pump_may_miss_loss(bench->pump, 0, TAPE_SAMPLES));
    simulated_ring_write_sample(&bench->samples, next_by(bench, MEMBER));
    pump_round(bench->pump);
    ck_assert(!pump_may_miss_loss(bench->pump, 0, TAPE_SAMPLES));
}

TEST(losses_are_put_down_to_the_output_only_while_it_is_full)
{
    struct bench bench;

    bench_open(&bench, 0);
    bench.refuses_samples = true;
    overfill_samples(&bench, 5);
    ck_assert(pump_round(bench.pump).blocked);
    bench.refuses_samples = false;
    report_loss(&bench);
    overfill_samples(&bench, 7);
    report_loss(&bench);
    ck_assert_uint_eq(bench.totals.samples_lost, 12);
    ck_assert_uint_eq(bench.totals.samples_lost_output, 5);
    bench_close(&bench);
}
END_TEST

TEST(the_kernels_own_count_is_a_loss_only_if_a_ring_ended_full)
{
    struct bench bench;

    bench_open(&bench, 0);
    overfill_samples(&bench, 5);
    report_loss(&bench);
    ck_assert_uint_eq(pump_settle_losses(bench.pump, 8, 0), 3);
    ck_assert_uint_eq(bench.totals.samples_lost, 5);
    overfill_samples(&bench, 3);
    pump_round(bench.pump);
    ck_assert_uint_eq(pump_settle_losses(bench.pump, 8, 0), 0);
    ck_assert_uint_eq(bench.totals.samples_lost, 8);
    bench_close(&bench);
}
END_TEST

TEST(a_full_side_band_ring_is_a_gap_before_the_kernel_says_so)
{
    struct bench bench;

    bench_open(&bench, 0);
    while (!bench.side_band.lost)
        write_fork(&bench, STRANGER + 1, STRANGER);
    ck_assert(pump_round(bench.pump).needs_table);
    ck_assert_uint_eq(ring_tail(&bench.side_band.ring), 0);
    ck_assert(pump_resume_round(bench.pump, &(process_stat_array){0}).gap_ended);
    ck_assert_uint_eq(bench.totals.gaps.count, 1);
    ck_assert_uint_gt(bench.totals.gaps.items[0].from_ns, bench.time_ns / 2);
    ck_assert_uint_lt(bench.totals.gaps.items[0].from_ns, bench.time_ns);
    ck_assert(pump_round(bench.pump).needs_table);
    ck_assert(!pump_resume_round(bench.pump, &(process_stat_array){0}).gap_ended);
    bench_close(&bench);
}
END_TEST

TEST(the_filter_stays_bounded_while_the_output_is_stalled)
{
    struct bench bench;

    bench_open(&bench, 0);
    bench.refuses_samples = true;
    simulated_ring_write_sample(&bench.samples, next_by(&bench, MEMBER));
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < 100; i++)
            write_fork(&bench, STRANGER + 1, STRANGER);
        pump_round(bench.pump);
    }
    ck_assert_uint_lt(pid_filter_backlog(bench.filter), 17000);
    ck_assert_uint_eq(bench.totals.samples_lost_output, 1);
    bench_close(&bench);
}
END_TEST
