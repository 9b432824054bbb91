#include "tests/unit/report/made_up.h"

static void write_server(const char *path)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 40, "main@m.c:3#10;parse@p.c:7#20");
    made_up_samples(made_up, 20, "main@m.c:3#10;parse@p.c:9#28|skip@s.h:2#28");
    made_up_thread(made_up, 101, "worker");
    made_up->next[COLUMN_CPU] = 3;
    made_up_samples(made_up, 30, "main@m.c:4#18;reply@r.c:5#40;libc.so.6!memcpy#900");
    made_up_samples(made_up, 10, "main@m.c:4#18;reply@r.c:6#48;[kernel]!sys_write#ff00");
    made_up_write(made_up, path);
}

TEST_EACH(each_view_adds_up_its_rows, 12)
{
    static const char *const cases[][2] = {
        {"", "60 60.00 server|30 30.00 libc.so.6|10 10.00 [kernel]"},
        {"-l", "60 60.00 server parse|30 30.00 libc.so.6 memcpy|10 10.00 [kernel] sys_write"},
        {"-l --inlines --top 3",
         "40 40.00 server parse|30 30.00 libc.so.6 memcpy|20 20.00 server skip"},
        {"-l --inclusive -t 35", "0 0.00 100 100.00 server main|60 60.00 60 60.00 server parse|"
                                 "0 0.00 40 40.00 server reply"},
        {"--inclusive --images", "60 60.00 100 100.00 server|30 30.00 30 30.00 libc.so.6|"
                                 "10 10.00 10 10.00 [kernel]"},
        {"--lines -t 20",
         "40 40.00 p.c:7 server parse|30 30.00 - libc.so.6 memcpy|20 20.00 s.h:2 server parse"},
        {"--details --image server",
         "40 66.67 0x20 p.c:7 server parse|20 33.33 0x28 s.h:2 server parse"},
        {"--processes", "100 100.00 100 server"},
        {"--threads", "60 60.00 100 100 server server|40 40.00 100 101 server worker"},
        {"--cpus", "60 60.00 0|40 40.00 3"},
        {"--hosts", "100 100.00 alpha"},
        {"-l --hide-kernel",
         "60 60.00 server parse|30 30.00 libc.so.6 memcpy|10 10.00 server reply"},
    };

    write_server("a.profile");
    ck_assert_str_eq(rpt_rows("%s a.profile", cases[_i][0]), cases[_i][1]);
}

static json_int_t sum_of_samples(json_t *report)
{
    json_int_t sum = 0;
    size_t index;
    json_t *row;

    json_array_foreach(json_at(report, "rows"), index, row) sum +=
        json_integer_value(json_at(row, "samples"));
    return sum;
}

TEST(every_view_counts_the_same_under_every_filter)
{
    static const char *const views[] = {
        "--images",  "--symbols",   "--inlines",   "--inclusive",     "--lines",
        "--details", "--processes", "--threads",   "--cpus",          "--cgroups",
        "--hosts",   "--tree",      "--callgraph", "--tree --invert", "--annotate"};
    static const struct {
        const char *words;
        json_int_t samples;
    } filters[] = {{"", 100},
                   {"--tid 101", 40},
                   {"--comm worker", 40},
                   {"--cpu 0-2", 60},
                   {"--image libc*", 30},
                   {"--time 30ms,70ms", 40},
                   {"--focus ^skip$", 20},
                   {"--ignore repl", 60},
                   {"--pid 7", 0}};

    write_server("a.profile");
    for (size_t view = 0; view < COUNT_OF(views); view++)
        for (size_t filter = 0; filter < COUNT_OF(filters); filter++)
            ck_assert_msg(
                sum_of_samples(rpt_json("%s %s a.profile", views[view], filters[filter].words)) ==
                    filters[filter].samples,
                "%s %s", views[view], filters[filter].words);
}

TEST(json_has_the_promised_keys)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 3, "main;parse");
    made_up_event(made_up, "page-faults");
    made_up_samples(made_up, 2, "main");
    made_up_recording(made_up)->health.samples_lost = 1;
    made_up_recording(made_up)->health.sampled_ns = 99;
    made_up_recording(made_up)->health.charged_ns = 100;
    made_up_write(made_up, "a.profile");

    json_t *report = rpt_json("--symbols a.profile");

    ck_assert_int_eq(json_integer_value(json_at(report, "info.samples")), 5);
    ck_assert_int_eq(json_integer_value(json_at(report, "info.events.1.samples")), 2);
    ck_assert_int_eq(json_integer_value(json_at(report, "info.lost")), 1);
    ck_assert(json_is_true(json_at(report, "info.complete")));
    ck_assert_double_eq(json_real_value(json_at(report, "info.coverage")), 0.99);
    ck_assert_int_eq(json_integer_value(json_at(report, "rows.0.samples")), 3);
    ck_assert_double_eq(json_real_value(json_at(report, "rows.0.percent")), 100);
    ck_assert_str_eq(json_string_value(json_at(report, "rows.0.image")), "server");
    ck_assert_str_eq(json_string_value(json_at(report, "rows.0.symbol")), "parse");
    ck_assert_ptr_null(json_object_get(json_at(rpt_json("a.profile"), "rows.0"), "symbol"));
}

TEST(an_exec_or_a_reused_pid_is_its_own_row)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 1, "main");
    made_up_process(made_up, 100, "child");
    made_up_samples(made_up, 2, "main");
    made_up_process(made_up, 100, "child");
    made_up_samples(made_up, 7, "main");
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(rpt_rows("--processes a.profile"),
                     "7 70.00 100 child|2 20.00 100 child|1 10.00 100 server");
}

TEST(a_container_shows_its_inner_pid_and_its_main_cgroup)
{
    struct made_up *made_up = made_up_new();

    made_up_cgroup(made_up, "/system");
    made_up_samples(made_up, 2, "main");
    made_up_process(made_up, 200, "web")->inner_pid = 1;
    made_up_cgroup(made_up, "/system");
    made_up_samples(made_up, 1, "main");
    made_up_thread(made_up, 200, "web")->lifetime--;
    made_up_cgroup(made_up, "/pods/web");
    made_up_samples(made_up, 7, "main");
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(rpt_rows("--processes a.profile"),
                     "8 80.00 200 1 web /pods/web|2 20.00 100 - server /system");
    ck_assert_str_eq(rpt_rows("--threads --pid 200 a.profile"), "8 100.00 200 1 200 web web");
    ck_assert_str_eq(rpt_rows("--cgroups a.profile"), "7 70.00 /pods/web|3 30.00 /system");
}

TEST(waits_are_shared_by_their_length_and_split_by_state)
{
    struct made_up *made_up = made_up_new();

    made_up_event(made_up, "off-cpu");
    made_up->next[COLUMN_STATE] = STATE_PREEMPTED;
    made_up_samples(made_up, 100, "main;spin");
    made_up->next[COLUMN_WEIGHT] = 300 * NS_PER_MS;
    made_up->next[COLUMN_STATE] = STATE_BLOCKED;
    made_up_samples(made_up, 2, "main;lock");
    made_up->next[COLUMN_STATE] = STATE_UNKNOWN;
    made_up_samples(made_up, 1, "main;lock");
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(rpt_rows("-l --event off-cpu a.profile"),
                     "3 90.00 900ms 600ms 0 300ms server lock|"
                     "100 10.00 100ms 0 100ms 0 server spin");
    ck_assert_str_eq(rpt_rows("-l --event off-cpu --time 350ms,450ms a.profile"),
                     "2 100.00 100ms 100ms 0 server lock");
    ASSERT_CONTAINS(run_rpt("--event off-cpu a.profile").out, "(30.0%) is of unknown state");
}

TEST_EACH(rows_never_depend_on_the_order_of_the_tables, 8)
{
    static const char *const views[] = {"--symbols",       "--lines",     "--threads",  "--tree",
                                        "--tree --invert", "--callgraph", "--annotate", "-l -g"};
    static const char *const stacks[] = {"main;a@a.c:1",   "main;b@a.c:1", "main;a@a.c:2;c",
                                         "main;b@b.c:2;c", "x!a",          "y!a"};

    for (size_t backwards = 0; backwards < 2; backwards++) {
        struct made_up *made_up = made_up_new();

        for (size_t i = 0; i < COUNT_OF(stacks); i++) {
            size_t index = backwards ? COUNT_OF(stacks) - 1 - i : i;

            made_up_process(made_up, 200 + (uint32_t)index, "worker");
            made_up_samples(made_up, 5, stacks[index]);
        }
        made_up_write(made_up, backwards ? "b.profile" : "a.profile");
    }

    char *forwards = string_copy(rpt_rows("%s a.profile", views[_i]));

    ck_assert_str_eq(rpt_rows("%s b.profile", views[_i]), forwards);
    free(forwards);
}
