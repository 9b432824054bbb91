#include "record/attach/plan.h"
#include "tests/unit/test.h"

struct trial {
    struct sampling_request request;
    struct event_set events;
    struct plan_host host;
    struct tape_header header;
    struct plan plan;
};

static const struct perf_event_attr default_clock = {
    .type = PERF_TYPE_SOFTWARE, .freq = 1, .sample_freq = DEFAULT_FREQUENCY_HZ};

static struct trial trial_of(struct perf_event_attr attr, enum call_graph call_graph)
{
    struct trial trial = {
        .host = {{2, true, true}, {true, true}, 100000},
        .header = {.target_kind = TARGET_PIDS, .call_graph = call_graph},
    };

    array_push(&trial.events.events, (struct event){string_copy("it"), attr});
    return trial;
}

static bool make(struct trial *trial, struct error *err)
{
    return plan_make(&trial->plan, &trial->request, &trial->events, &trial->host, &trial->header,
                     err);
}

static const struct perf_event_attr *planned(const struct trial *trial)
{
    return &array_last(&trial->plan.events)->attr;
}

static void trial_free(struct trial *trial)
{
    plan_free(&trial->plan);
    event_set_free(&trial->events);
    wire_free(&tape_header_schema, &trial->header);
}

TEST_EACH(only_a_varying_period_is_in_each_sample, 3)
{
    const struct perf_event_attr attrs[] = {
        default_clock,
        {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS, .sample_period = 100},
        {PERF_TYPE_HARDWARE, .freq = 1, .sample_freq = 999},
    };
    const uint64_t periods[] = {NS_PER_S / 999, 100, 0};
    struct trial trial = trial_of(attrs[_i], CALL_GRAPH_FP);

    ASSERT_OK(make(&trial, &err));
    ck_assert_int_eq(!!(planned(&trial)->sample_type & PERF_SAMPLE_PERIOD), !periods[_i]);
    ck_assert_uint_eq(array_last(&trial.header.events)->period, periods[_i]);
    ck_assert_int_eq(planned(&trial)->exclude_idle, attrs[_i].type == PERF_TYPE_SOFTWARE);
    trial_free(&trial);
}
END_TEST

TEST(the_whole_system_keeps_idle_samples_and_cgroups)
{
    struct trial trial = trial_of(default_clock, CALL_GRAPH_NONE);

    trial.header.target_kind = TARGET_SYSTEM;
    ASSERT_OK(make(&trial, &err));
    ck_assert(!planned(&trial)->exclude_idle);
    ck_assert(planned(&trial)->sample_type & PERF_SAMPLE_CGROUP);
    ck_assert(!(planned(&trial)->sample_type & PERF_SAMPLE_CALLCHAIN));
    trial_free(&trial);
}
END_TEST

TEST(a_rate_above_the_hosts_limit_is_lowered_to_it)
{
    struct trial trial = trial_of(default_clock, CALL_GRAPH_FP);

    trial.host.max_rate_hz = 250;
    ASSERT_OK(make(&trial, &err));
    ck_assert_uint_eq(planned(&trial)->sample_period, 4 * NS_PER_MS);
    ck_assert_ptr_nonnull(strstr(trial.header.notes.items[0], "at 250 Hz, not 999 Hz"));
    trial_free(&trial);
}
END_TEST

static const struct {
    uint64_t ring_bytes, chosen_hz, chosen_stack_bytes, hz, stack_bytes;
} fits[] = {
    {4 * MIB, 0, 0, 999, 65528},       {1 * MIB, 0, 0, 249, 65528},
    {256 * KIB, 0, 0, 249, 16384},     {64 * KIB, 0, 0, 124, 8192},
    {1 * MIB, 999, 0, 999, 16384},     {256 * KIB, 0, 65536, 62, 65528},
    {256 * KIB, 999, 4001, 999, 4008},
};

TEST_EACH(small_rings_lower_only_the_defaults, COUNT_OF(fits))
{
    struct trial trial = trial_of(default_clock, CALL_GRAPH_DWARF);

    trial.request.events.frequency_hz = fits[_i].chosen_hz;
    trial.request.stack_bytes = fits[_i].chosen_stack_bytes;
    ASSERT_OK(make(&trial, &err));
    plan_fit_ring(&trial.plan, &trial.request, fits[_i].ring_bytes, &trial.header);
    ck_assert_uint_eq(planned(&trial)->sample_period, NS_PER_S / fits[_i].hz);
    ck_assert_uint_eq(planned(&trial)->sample_stack_user, fits[_i].stack_bytes);
    ck_assert_uint_eq(array_last(&trial.header.events)->period, NS_PER_S / fits[_i].hz);
    ck_assert_uint_eq(trial.header.notes.count,
                      (fits[_i].hz < 999) +
                          (!fits[_i].chosen_stack_bytes && fits[_i].stack_bytes < 65528));
    trial_free(&trial);
}
END_TEST
