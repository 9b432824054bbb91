#include "record/count/print.h"
#include "tests/unit/test.h"

static const struct event cycles = {.name = "cycles", .attr.type = PERF_TYPE_HARDWARE};

static const struct {
    struct counter_value sum;
    uint32_t sharers;
    uint64_t estimate;
    double share;
} scalings[] = {
    {{1000, 80, 80}, 1, 1000, 1},
    {{1000, 80, 20}, 1, 4000, 0.25},
    {{1000, 4 * 80, 80}, 4, 1000, 1}, /* a thread that moved between four CPUs, always counted */
    {{1000, 4 * 80, 40}, 4, 2000, 0.5},
    {{0, 0, 0}, 1, 0, 1}, /* a target that never ran */
    {{0, 80, 0}, 1, 0, 0},
};

TEST_EACH(counts_are_scaled_for_the_time_without_a_counter, COUNT_OF(scalings))
{
    const struct total total = {&cycles, WHOLE_TARGET, scalings[_i].sum, scalings[_i].sharers};

    ck_assert_uint_eq(total_estimate(&total), scalings[_i].estimate);
    ck_assert_double_eq(total_share_counted(&total), scalings[_i].share);
}

static const struct {
    enum count_format format;
    const char *text;
} outputs[] = {
    {COUNT_TEXT, "4,000     cycles "},
    {COUNT_TEXT, "2,000 a second  (scaled up from 25.0% of the time)\n"},
    {COUNT_TEXT, "not counted"},
    {COUNT_TEXT, "3,000 a second  1.50 a cycle\n"},
    {COUNT_JSON, "\"target\": \"echo \\\"a\\\\nb\\\"\""},
    {COUNT_JSON, "{\"cpu\": 3, \"event\": \"cycles\", \"count\": 4000, \"unit\": \"\", "
                 "\"percent_counted\": 25.00}"},
    {COUNT_JSON, "\"count\": null"},
    {COUNT_CSV, "time,cpu,event,count,unit,percent_counted\n2.000000,3,cycles,4000,,25.00\n"},
    {COUNT_CSV, "2.000000,0,\"imc/event=1,umask=2/\",1.500,MiB,100.00\n"},
    {COUNT_BRIEF, "3,cycles,4000,25.00\n4,cycles,0,0.00\n"},
};

TEST_EACH(each_format_shows_scaling_units_and_places, COUNT_OF(outputs))
{
    const struct event reads = {"imc/event=1,umask=2/", {.type = 20}, .unit = "MiB", .scale = 0.5};
    const struct event instructions = {"instructions", {.config = PERF_COUNT_HW_INSTRUCTIONS}};
    struct total totals[] = {{&cycles, 3, {1000, 80, 20}, 1},
                             {&cycles, 4, {0, 80, 0}, 1},
                             {&reads, 0, {3, 80, 80}, 1},
                             {&instructions, 3, {6000, 80, 80}, 1}};
    const struct count_report report = {
        .request = &(struct count_request){.format = outputs[_i].format, .by_cpu = true},
        .target = "echo \"a\nb\"",
        .notes = &(string_array){0},
        .totals = &(total_array){totals, COUNT_OF(totals)},
        .to_ns = 2 * NS_PER_S,
    };
    struct buffer out = {0};

    count_report_print(&report, &out);
    ck_assert_msg(strstr(buffer_string(&out), outputs[_i].text), "%s", buffer_string(&out));
    buffer_free(&out);
}
