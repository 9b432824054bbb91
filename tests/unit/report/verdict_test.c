#include "report/command/gate.h"
#include "tests/unit/report/made_up.h"

struct part {
    size_t samples;
    const char *stack;
};

static void write_parts(const char *path, const struct part parts[3])
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 8000, "main;steady");
    for (size_t i = 0; i < 3 && parts[i].stack; i++)
        made_up_samples(made_up, parts[i].samples, parts[i].stack);
    made_up_write(made_up, path);
}

static const struct {
    struct part before[3], after[3];
    int status;
} changes[] = {
    /* Renamed; with its caller; inlined; no longer inlined. */
    {{{900, "main;old"}}, {{900, "main;new"}}, 0},
    {{{900, "main;old;old_leaf"}}, {{900, "main;new;new_leaf"}}, 0},
    {{{300, "main;outer"}, {600, "main;outer;inner"}}, {{900, "main;outer"}}, 0},
    {{{900, "main;outer"}}, {{300, "main;outer"}, {600, "main;outer;inner"}}, 0},
    /* New work; renamed and much slower; slower while another is faster. */
    {{{900, "main;old"}}, {{900, "main;old"}, {900, "main;new"}}, EXIT_GREW},
    {{{300, "main;old"}}, {{1200, "main;new"}}, EXIT_GREW},
    {{{300, "main;one"}, {900, "main;other"}}, {{900, "main;one"}, {300, "main;other"}}, EXIT_GREW},
};

TEST_EACH(time_that_only_moved_to_another_name_passes_the_limit, COUNT_OF(changes))
{
    write_parts("a.profile", changes[_i].before);
    write_parts("b.profile", changes[_i].after);
    ck_assert_int_eq(run_rpt("--diff a.profile --fail-above 20 b.profile").status,
                     changes[_i].status);
}

TEST(a_line_is_one_row_though_it_was_built_in_two_folders)
{
    write_parts("a.profile",
                (struct part[3]){{200, "main;f@/ci/1/a/x.c:3#1"}, {100, "main;g@/ci/1/b/x.c:3#2"}});
    write_parts("b.profile",
                (struct part[3]){{200, "main;f@/ci/2/a/x.c:3#1"}, {100, "main;g@/ci/2/b/x.c:3#2"}});

    json_t *rows =
        json_at(rpt_json("--diff a.profile --lines --include-file x.c b.profile"), "rows");

    ck_assert_uint_eq(json_array_size(rows), 2);
    ck_assert_str_eq(json_string_value(json_at(rows, "0.file")), "/ci/2/a/x.c");
    ck_assert_int_eq(json_integer_value(json_at(rows, "0.base_samples")), 200);
}

static void write_waits(const char *path, uint64_t short_ms, uint64_t longest_ms)
{
    struct made_up *made_up = made_up_new();

    made_up->profile.events.items[1].off_cpu = true;
    made_up->next[COLUMN_STATE] = STATE_BLOCKED;
    made_up->next[COLUMN_WEIGHT] = short_ms * NS_PER_MS;
    made_up_samples(made_up, 1000, "main;wait");
    made_up->next[COLUMN_WEIGHT] = longest_ms * NS_PER_MS;
    made_up_samples(made_up, 1, "main;wait");
    made_up_recording(made_up)->end_ns = 100 * NS_PER_S;
    made_up_write(made_up, path);
}

TEST(one_long_wait_is_noise_and_many_longer_ones_are_not)
{
    write_waits("a.profile", 1, 1);
    write_waits("b.profile", 1, 1000);
    write_waits("c.profile", 2, 2);
    ck_assert_str_eq(
        json_string_value(json_at(rpt_json("--diff a.profile b.profile"), "rows.0.verdict")),
        "noise");
    ck_assert_str_eq(
        json_string_value(json_at(rpt_json("--diff a.profile c.profile"), "rows.0.verdict")),
        "grew");
}

TEST(an_empty_base_gives_no_verdict)
{
    made_up_write(made_up_new(), "a.profile");
    write_parts("b.profile", (struct part[3]){0});
    ck_assert_str_eq(
        json_string_value(json_at(rpt_json("--diff a.profile b.profile"), "rows.0.verdict")),
        "none");
    ck_assert_int_eq(run_rpt("--diff a.profile --diff b.profile b.profile").status, EXIT_USAGE);
}

TEST(exports_weigh_samples_by_their_periods)
{
    struct made_up *made_up = made_up_new();

    made_up->profile.events.items[1].counts_time = false;
    made_up->next[COLUMN_WEIGHT] = 1;
    made_up_samples(made_up, 10, "main;trickle");
    made_up->next[COLUMN_WEIGHT] = 45;
    made_up_samples(made_up, 2, "main;burst");
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(run_rpt("--export folded a.profile").out,
                     "server;main;burst 90\nserver;main;trickle 10\n");
    ASSERT_CONTAINS(run_rpt("--export speedscope a.profile").out, "\"weights\":[10,90]");
    ASSERT_CONTAINS(run_rpt("--export firefox a.profile").out, "1,1,45,45]");
}

TEST(a_header_counts_the_cut_stacks_of_its_own_event)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 100, "main;whole");
    array_push(&made_up->profile.events.items[1].cuts, 100);

    struct profile_event *other = made_up_event(made_up, "page-faults");

    made_up_samples(made_up, 50, "cut");
    array_extend(&other->cuts, CUT_END);
    array_extend(&made_up_recording(made_up)->health.cuts, CUT_END);
    other->cuts.items[CUT_NO_RULE] = made_up_recording(made_up)->health.cuts.items[CUT_NO_RULE] =
        50;
    made_up_write(made_up, "a.profile");
    ASSERT_LACKS(run_rpt("--tree a.profile").out, "truncated");
    ASSERT_CONTAINS(run_rpt("--tree --event page-faults a.profile").out,
                    "50 stacks (100.0%) truncated");
}
