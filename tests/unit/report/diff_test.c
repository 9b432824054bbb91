#include <math.h>

#include "report/aggregate/name_match.h"
#include "report/command/gate.h"
#include "tests/unit/report/made_up.h"

enum { FUNCTIONS = 40, RUNS = 100 };

static size_t draw_poisson(uint64_t *seed, double mean)
{
    size_t count = 0;

    while ((mean += log((double)(random_below(seed, GIB) + 1) / (double)GIB)) > 0)
        count++;
    return count;
}

struct program {
    double samples;  /* of the hottest function; the nth has 1/n of that */
    double slowdown; /* of the second hottest */
    uint64_t period_ms;
};

static void write_run(const char *path, struct program program, uint64_t *seed)
{
    struct made_up *made_up = made_up_new();

    made_up->next[COLUMN_WEIGHT] = program.period_ms * NS_PER_MS;
    for (int i = 1; i <= FUNCTIONS; i++) {
        char stack[32];

        snprintf(stack, sizeof stack, "main;f%d", i);
        made_up_samples(made_up,
                        draw_poisson(seed, program.samples / i / (double)program.period_ms *
                                               (i == 2 ? program.slowdown : 1)),
                        stack);
    }
    made_up_write(made_up, path);
}

static bool flags_anything(json_t *diff)
{
    return json_is_true(json_at(diff, "total.beyond_noise")) ||
           json_is_true(json_at(diff, "rows.0.beyond_noise"));
}

TEST_EACH(two_runs_of_one_program_flag_nothing_in_19_of_20, 3)
{
    static const struct program pairs[][2] = {
        {{1000, 1, 1}, {1000, 1, 1}}, {{20, 1, 1}, {20, 1, 1}}, {{1000, 1, 50}, {1000, 1, 1}}};
    uint64_t seed = 1;
    int flagged = 0;

    for (int run = 0; run < RUNS; run++) {
        write_run("a.profile", pairs[_i][0], &seed);
        write_run("b.profile", pairs[_i][1], &seed);
        flagged += flags_anything(rpt_json("--diff a.profile b.profile"));
    }
    ck_assert_int_le(flagged, RUNS / 20);
}

TEST_EACH(a_function_that_became_a_fifth_slower_comes_first, 20)
{
    uint64_t seed = (uint64_t)_i;

    write_run("a.profile", (struct program){8000, 1, 1}, &seed);
    write_run("b.profile", (struct program){8000, 1.2, 1}, &seed);

    json_t *first = json_at(rpt_json("--diff a.profile b.profile"), "rows.0");

    ck_assert_str_eq(json_string_value(json_at(first, "symbol")), "f2");
    ck_assert_str_eq(json_string_value(json_at(first, "verdict")), "grew");
}

TEST_EACH(the_limit_catches_a_program_that_is_a_fifth_slower_throughout, 20)
{
    uint64_t seed = (uint64_t)_i;

    write_run("a.profile", (struct program){1000, 1, 1}, &seed);
    write_run("b.profile", (struct program){1200, 1, 1}, &seed);
    ck_assert_int_eq(run_rpt("--diff a.profile --fail-above 10 b.profile").status, EXIT_GREW);
    ck_assert_int_eq(run_rpt("--diff b.profile --fail-above 10 a.profile").status, 0);
}

static struct made_up *with_two(size_t first, size_t second)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, first, "main;first");
    made_up_samples(made_up, second, "main;second");
    return made_up;
}

TEST(a_diff_gives_the_change_in_time_and_in_share)
{
    made_up_write(with_two(3000, 1000), "a.profile");
    made_up_write(with_two(3000, 2000), "b.profile");
    ck_assert_str_eq(rpt_rows("--diff a.profile b.profile"),
                     "1.00s 2.00s +100% 40.00 +15.00 grew server second|"
                     "3.00s 3.00s +0.0% 60.00 -15.00 noise server first");
    ck_assert_str_eq(rpt_rows("--diff a.profile --tree --top 1 b.profile"),
                     "4.00s 5.00s +25.0% 100.00 +0.00 grew server main|"
                     "1.00s 2.00s +100% 40.00 +15.00 grew server second");
    ck_assert_str_eq(rpt_rows("--diff a.profile --threads b.profile"),
                     "4.00s 5.00s +25.0% 100.00 +0.00 grew server server");
    ASSERT_CONTAINS(run_rpt("--diff a.profile b.profile").out, "+25.0%, beyond noise");
}

TEST(one_function_fails_the_limit_while_the_total_holds)
{
    made_up_write(with_two(3000, 1000), "a.profile");
    made_up_write(with_two(2500, 1500), "b.profile");

    struct outcome outcome = run_rpt("--diff a.profile --fail-above 40 --images b.profile");

    ck_assert_int_eq(outcome.status, EXIT_GREW);
    ASSERT_CONTAINS(outcome.err, "second grew by 50.0%");
    ck_assert_int_eq(run_rpt("--diff a.profile --fail-above 60 b.profile").status, 0);
}

TEST(a_small_change_is_noise_unless_a_smaller_one_is_asked_for)
{
    made_up_write(with_two(50000, 0), "a.profile");
    made_up_write(with_two(53000, 0), "b.profile");
    ck_assert(!flags_anything(rpt_json("--diff a.profile b.profile")));
    ck_assert(flags_anything(rpt_json("--diff a.profile --noise 5 b.profile")));
    ck_assert_int_eq(run_rpt("--diff a.profile --fail-above 5 b.profile").status, EXIT_GREW);
}

TEST(shares_compare_recordings_of_unequal_length)
{
    for (size_t length = 1; length <= 3; length += 2) {
        struct made_up *made_up = with_two(3000 * length, 1000 * length);

        made_up_recording(made_up)->header.target_kind = TARGET_PIDS;
        made_up_write(made_up, length == 1 ? "a.profile" : "b.profile");
    }
    ASSERT_CONTAINS(run_rpt("--diff a.profile b.profile").out, "--by-share");
    ck_assert(flags_anything(rpt_json("--diff a.profile b.profile")));
    ck_assert(!flags_anything(rpt_json("--diff a.profile --by-share b.profile")));
}

TEST_EACH(the_limit_refuses_what_cannot_be_compared, 5)
{
    static const char *const causes[] = {"too few samples", "is incomplete", "lost 20.0%",
                                         "different events", "samples of the kernel"};
    struct made_up *made_up = with_two(_i == 0 ? 99 : 4000, 0);
    struct profile_recording *recording = made_up_recording(made_up);

    recording->health.complete = _i != 1;
    recording->health.samples_lost = _i == 2 ? 1000 : 0;
    made_up->profile.events.items[1].name[0] = _i == 3 ? 'g' : 'c';
    recording->header.events.items[0].exclude_kernel = _i == 4;
    made_up_write(made_up, "a.profile");
    made_up_write(with_two(4000, 0), "b.profile");
    for (int swap = 0; swap < 2; swap++) {
        struct outcome outcome =
            run_rpt("--fail-above 10 --diff %c.profile %c.profile", "ab"[swap], "ba"[swap]);

        ck_assert_int_eq(outcome.status, 1);
        ASSERT_CONTAINS(outcome.err, causes[_i]);
    }
}

TEST(functions_are_matched_across_builds_and_renamed_programs)
{
    static const char *const stacks[][3] = {
        {"old!main#1;old!parse.isra.0#20", "old!main#1;old!old+0x30", "old!main#1;libc.so!parse"},
        {"new!main#2;new!parse.part.1#44", "new!main#2;new!new+0x58", "new!main#2;libc.so!parse"}};

    for (int build = 0; build < 2; build++) {
        struct made_up *made_up = made_up_new();

        for (size_t i = 0; i < 3; i++)
            made_up_samples(made_up, 500 - 100 * i, stacks[build][i]);
        made_up_function(made_up, build ? "new+0x58" : "old+0x30")->unnamed = UNNAMED_NO_SYMBOL;
        made_up_write(made_up, build ? "b.profile" : "a.profile");
    }
    ck_assert_str_eq(rpt_rows("--diff a.profile b.profile"),
                     "500ms 500ms +0.0% 41.67 +0.00 noise new parse|"
                     "400ms 400ms +0.0% 33.33 +0.00 noise new [unnamed]|"
                     "300ms 300ms +0.0% 25.00 +0.00 noise libc.so parse");
}

TEST_EACH(a_stable_name_drops_only_what_a_build_numbers, 7)
{
    static const char *const cases[][2] = {
        {"f.constprop.0.isra.12.cold", "f"},
        {"A::f(int) [clone .part.3] [clone .cold]", "A::f(int)"},
        {"app::run::h0123456789abcdef", "app::run"},
        {"App$$Lambda$14/0x0000000800c01234.run", "App$$Lambda.run"},
        {"app::handle", "app::handle"},
        {"main.(*Body).part", "main.(*Body).part"},
        {"com.example.coldstore.Index.partition", "com.example.coldstore.Index.partition"},
    };
    struct buffer name = {0};

    put_stable_name(&name, cases[_i][0]);
    ck_assert_str_eq(buffer_string(&name), cases[_i][1]);
    buffer_free(&name);
}
