#include "tests/unit/report/made_up.h"

/* Each kind of sample has its own bit, so that a sum says exactly which were selected. */
enum { WEB = 1, WORKER = 2, DATABASE = 4, IN_KERNEL = 8, OTHER_HOST = 16, IDLE = 32 };

static void write_hosts(void)
{
    struct made_up *made_up = made_up_new();
    string_array *labels = &made_up_recording(made_up)->header.labels;

    array_push(labels, string_copy("zone=a"));
    array_push(labels, string_copy("role=web,db"));
    made_up_cgroup(made_up, "/pods/web");
    made_up_samples(made_up, WEB, "main;serve(int, char)@src/web.c:1");
    made_up_thread(made_up, 101, "worker, 1");
    made_up_cgroup(made_up, "/pods/web/inner");
    made_up->next[COLUMN_CPU] = 5;
    made_up_samples(made_up, WORKER, "main;work|step;libc.so.6!memcpy");
    made_up_process(made_up, 200, "database");
    made_up_cgroup(made_up, "/pods/web2");
    made_up_samples(made_up, DATABASE, "database!main;database!query@src/db.c:1");
    made_up_samples(made_up, IN_KERNEL, "database!main;database!query;[kernel]!read");
    made_up_process(made_up, 0, "swapper")->idle = true;
    made_up_samples(made_up, IDLE, "[kernel]!halt");
    made_up_write(made_up, "a.profile");

    made_up = made_up_new();
    made_up->profile.realtime_ns += 10 * NS_PER_S;
    made_up_recording(made_up)->header.host[0] = 'A';
    array_push(&made_up_recording(made_up)->header.labels, string_copy("zone=b"));
    made_up_samples(made_up, OTHER_HOST, "main;other");
    made_up_write(made_up, "b.profile");
}

static const struct {
    const char *words;
    int selected;
} filters[] = {
    {"", WEB | WORKER | DATABASE | IN_KERNEL | OTHER_HOST},
    {"--idle --pid 0", IDLE},
    {"--pid 200", DATABASE | IN_KERNEL},
    {"--pid 100 --pid 200 --host alpha", WEB | WORKER | DATABASE | IN_KERNEL},
    {"--tid 101,200", WORKER | DATABASE | IN_KERNEL},
    {"--comm server", WEB | WORKER | OTHER_HOST},
    {"--comm work*,data*", WORKER | DATABASE | IN_KERNEL},
    {"--cpu 4-6 --pid 100", WORKER},
    {"--cgroup /pods/web", WEB | WORKER},
    {"--cgroup /sys/fs/cgroup/pods/web/", WEB | WORKER},
    {"--cgroup web2", DATABASE | IN_KERNEL},
    {"--cgroup /", WEB | WORKER | DATABASE | IN_KERNEL},
    {"--host Alpha", OTHER_HOST},
    {"--label zone=b", OTHER_HOST},
    {"--label zone=a --label zone=b --pid 100", WEB | WORKER | OTHER_HOST},
    {"--label zone=b --label role", 0},
    {"--label role=web,db --pid 100", WEB | WORKER},
    {"--image [kernel]", IN_KERNEL},
    {"--image /opt/libc.so.6", WORKER},
    {"--image ./database --hide-kernel", DATABASE | IN_KERNEL},
    {"--focus ^step$", WORKER},
    {"--focus query --ignore ^read", DATABASE},
    {"--time 1ms,3ms", WORKER},
    {"--time 9s,", OTHER_HOST},
    {"--time ,2024-05-01T12:00:00.003Z", WEB | WORKER},
    {"--time 2024-05-01T14:00:10+02:00,11", OTHER_HOST},
    {"-i serve,memcpy", WEB | WORKER},
    {"-e query,read,oth*", WEB | WORKER},
    {"--include-file db.c", DATABASE},
    {"--exclude-file src/*", WORKER | IN_KERNEL | OTHER_HOST},
    {"-x", WEB | DATABASE | OTHER_HOST},
    {"image:*base,libc*", WORKER | DATABASE},
    {"image-exclude:server lib-image-exclude:libc*", DATABASE | IN_KERNEL},
    {"tgid:100 tid:101 cpu:all event:cpu-clock count:1 session:current", WORKER},
};

TEST_EACH(a_filter_selects_exactly_its_samples, COUNT_OF(filters))
{
    write_hosts();

    json_t *report = rpt_json("%s b.profile a.profile", filters[_i].words);

    ck_assert_int_eq(json_integer_value(json_at(report, "info.selected_samples")),
                     filters[_i].selected);
    ck_assert_int_eq(json_integer_value(json_at(report, "info.samples")), 2 * IDLE - 1);
}

TEST_EACH(an_export_selects_what_a_table_does, COUNT_OF(filters))
{
    int lines = 0;

    write_hosts();
    for (const char *at =
             run_rpt("--export samples -n %s a.profile b.profile", filters[_i].words).out;
         (at = strchr(at, '\n')); at++)
        lines++;
    ck_assert_int_eq(lines, filters[_i].selected);
}

TEST_EACH(a_filter_that_matches_nothing_says_what_there_is, 10)
{
    static const char *const cases[][2] = {
        {"--pid 7", "pids with samples are: 200 (database), 100 (server)"},
        {"--comm x --host alpha", "names with samples are: database, server, worker, 1"},
        {"--image libc", "[kernel], database, libc.so.6, server"},
        {"--cpu 1", "CPUs with samples are: 5, 0"},
        {"--cgroup /x", "/pods/web2, /pods/web/inner, /pods/web"},
        {"--label zone=c", "role=web,db, zone=a"},
        {"--focus nothing", "functions with samples are: main, query"},
        {"--time 5s,6s", "the recording lasts 47.0 ms, from 2024-05-01T12:00:00Z"},
        {"--pid 200 --cpu 0", "together, the filters leave nothing"},
        {"--pid 0", "--idle shows them"},
    };

    write_hosts();

    struct outcome outcome = run_rpt("-n %s a.profile", cases[_i][0]);

    ck_assert_int_eq(outcome.status, 0);
    ck_assert_str_eq(outcome.out, "");
    ASSERT_CONTAINS(outcome.err, cases[_i][1]);
}

TEST(a_function_is_matched_without_its_signature_but_not_by_its_lambdas)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 4, "A::f(int)::{lambda()}::operator()");
    made_up_samples(made_up, 3, "A::f<std::string>(int) const");
    made_up_samples(made_up, 2, "A::foo");
    made_up_samples(made_up, 1, "A::f");
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(rpt_rows("-i A::f a.profile"),
                     "3 75.00 server A::f<std::string>(int) const|1 25.00 server A::f");
}

TEST(percentages_are_of_the_selection_unless_global)
{
    write_hosts();
    ck_assert_str_eq(rpt_rows("--pid 200 a.profile"), "8 66.67 [kernel]|4 33.33 database");
    ck_assert_str_eq(rpt_rows("--pid 200 -%% a.profile"), "8 53.33 [kernel]|4 26.67 database");
}

TEST(idle_time_is_stated_but_left_out)
{
    write_hosts();
    ASSERT_CONTAINS(run_rpt("a.profile").out, "without 32 idle");
    ASSERT_LACKS(rpt_rows("-l a.profile"), "halt");
    ASSERT_CONTAINS(rpt_rows("--info a.profile"), "Idle 32 samples (68.1%), left out");
    ASSERT_CONTAINS(rpt_rows("-l --idle a.profile"), "32 68.09 [kernel] halt");
}

TEST(the_first_event_is_the_default_and_an_unknown_one_fails)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 3, "run");
    made_up_event(made_up, "cycles:u");
    made_up_samples(made_up, 2, "spin");
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(rpt_rows("-l a.profile"), "3 100.00 server run");
    ck_assert_str_eq(rpt_rows("-l --event cycles a.profile"), "2 100.00 server spin");

    struct outcome outcome = run_rpt("--event cycle a.profile");

    ck_assert_int_eq(outcome.status, 1);
    ASSERT_CONTAINS(outcome.err, "which has: cpu-clock, cycles:u");
}
