#include "tests/unit/report/made_up.h"

/* 1,000 samples, and as much CPU time. */
static struct made_up *healthy(struct profile_health **health)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 850, "main;work");
    made_up_samples(made_up, 145, "main;libz.so!big");
    made_up_samples(made_up, 5, "main;libm.so!small");
    *health = &made_up_recording(made_up)->health;
    (*health)->sampled_ns = (*health)->charged_ns = NS_PER_S;
    return made_up;
}

static const char *header_of(struct made_up *made_up, const char *view)
{
    made_up_write(made_up, "a.profile");

    struct outcome outcome = run_rpt("%s a.profile", view);

    ck_assert_int_eq(outcome.status, 0);
    ck_assert_str_eq(outcome.err, "");
    return outcome.out;
}

TEST(a_healthy_profile_has_no_warning)
{
    struct profile_health *health;

    ck_assert_str_eq(header_of(healthy(&health), "--top 1"),
                     "Profile: a.profile, 1.00 s on alpha from 2024-05-01T12:00:00Z\n"
                     "Target:  ./server\n"
                     "Event:   cpu-clock, 1,000 samples, 1.00 s of CPU time\n"
                     "\n"
                     "samples  percent  image\n"
                     "    850    85.00  server\n");
}

#define AT(member) offsetof(struct profile_health, member)

TEST_EACH(a_fault_is_a_warning_with_advice_only_past_its_threshold, 7)
{
    static const struct {
        size_t offset;
        uint64_t harmless, grave;
        const char *problem, *advice;
    } faults[] = {
        {AT(samples_lost), 10, 11, "11 samples (1.1%) lost, because the kernel's rings",
         "lower -F"},
        {AT(sampled_ns), 900 * NS_PER_MS, 899 * NS_PER_MS, "Coverage is 89%", "-e cycles"},
        {AT(throttled_ns), NS_PER_MS, NS_PER_S, "throttled sampling 2 times", "max_sample_rate"},
        {AT(samples_damaged), 0, 1, "at least 1 sample lost", "--check"},
        {AT(chunks_missing), 0, 2, "2 chunks missing", "Copy the tape again"},
        {AT(damaged_bytes), 0, 3, "3 B unreadable", "Copy the tape again"},
        {AT(side_band_lost), 0, 1, "0.00 s to 1.00 s is in doubt", "--time"},
    };

    for (int grave = 0; grave < 2; grave++) {
        struct profile_health *health;
        struct made_up *made_up = healthy(&health);

        health->throttles = 2;
        *(uint64_t *)((char *)health + faults[_i].offset) =
            grave ? faults[_i].grave : faults[_i].harmless;

        const char *text = header_of(made_up, "");

        ck_assert_int_eq(strstr(text, "Warning:") != NULL, grave);
        if (grave) {
            ASSERT_CONTAINS(text, faults[_i].problem);
            ASSERT_CONTAINS(text, faults[_i].advice);
        }
    }
}

TEST(losses_are_told_apart_by_cause)
{
    struct profile_health *health;
    struct made_up *made_up = healthy(&health);

    health->samples_lost = 1000;
    health->samples_lost_output = 600;
    health->lost_is_upper_bound = true;

    const char *text = header_of(made_up, "");

    ASSERT_CONTAINS(text, "Up to 400 samples (20.0%) lost, because the kernel's rings were full");
    ASSERT_CONTAINS(text, "Up to 600 samples (30.0%) lost, because the output was too slow");
}

TEST(losses_are_a_share_of_all_that_went_through_the_rings)
{
    struct profile_health *health;
    struct made_up *made_up = healthy(&health);

    health->samples_lost = 500;
    health->samples_filtered = 1500;
    health->duplicates = 2000;
    ASSERT_CONTAINS(header_of(made_up, ""), "500 samples (10.0%) lost");
}

TEST(low_coverage_under_inherit_blames_short_threads)
{
    struct profile_health *health;
    struct made_up *made_up = healthy(&health);

    made_up_recording(made_up)->header.method = ATTACH_INHERIT;
    health->charged_ns = 4 * NS_PER_S;

    const char *text = header_of(made_up, "");

    ASSERT_CONTAINS(text, "Coverage is 25%");
    ASSERT_CONTAINS(text, "short threads are under-sampled");
    ASSERT_CONTAINS(text, "as root");
}

TEST(a_killed_recorder_and_time_in_doubt_are_shown)
{
    struct profile_health *health;
    struct made_up *made_up = healthy(&health);

    health->complete = false;
    health->unfinished = health->descendants_in_doubt = true;
    array_push(&health->doubts, (struct tape_gap){250 * NS_PER_MS, 500 * NS_PER_MS});

    const char *text = header_of(made_up, "");

    ASSERT_CONTAINS(text, "incomplete: the recorder was killed");
    ASSERT_CONTAINS(text, "from 0.25 s to 0.50 s is in doubt");
    ASSERT_CONTAINS(text, "Descendants of the target may be missing");
    ck_assert(json_is_false(json_at(rpt_json("a.profile"), "info.complete")));
}

TEST(missing_names_are_judged_within_the_selection)
{
    struct profile_health *health;
    struct made_up *made_up = healthy(&health);

    made_up_function(made_up, "big")->unnamed = UNNAMED_NO_SYMBOL;
    made_up_function(made_up, "small")->unnamed = UNNAMED_GENERATED;
    made_up->profile.images.items[made_up_function(made_up, "big")->image].advice =
        string_copy("Install zlib's symbols.");

    const char *text = header_of(made_up, "-l");

    ASSERT_CONTAINS(text,
                    "14.5% of the samples have no name (libz.so 14.5%). libz.so: Install zlib");
    ASSERT_LACKS(text, "perf map");
    ASSERT_LACKS(run_rpt("--image server a.profile").out, "no name");
    ASSERT_CONTAINS(run_rpt("--image libm.so a.profile").out, "Have the runtime write one");
    ASSERT_CONTAINS(run_rpt("--info a.profile").out, "no perf map or jitdump");
    ck_assert_int_eq(
        json_integer_value(json_at(rpt_json("a.profile"), "info.unnamed_by.generated")), 5);
}

TEST(truncation_matters_only_where_callers_do)
{
    struct profile_health *health;
    struct made_up *made_up = healthy(&health);

    array_extend(&health->cuts, CUT_END + 1);
    health->cuts.items[CUT_JVM_FRAME_POINTER] = 300;
    health->cuts.items[CUT_COPY_TOO_SMALL] = 2;
    health->cuts.items[CUT_END] = 1;
    made_up->profile.images.items[1].stack_advice = string_copy("Use -XX:+PreserveFramePointer.");
    ASSERT_LACKS(header_of(made_up, "-l"), "truncated");
    ASSERT_CONTAINS(run_rpt("--tree a.profile").out, "300 stacks (30.0%) truncated");
    ASSERT_CONTAINS(run_rpt("--export folded a.profile").err, "-XX:+PreserveFramePointer");
    ASSERT_LACKS(run_rpt("--inclusive a.profile").out, "dwarf");
    ASSERT_CONTAINS(run_rpt("--info a.profile").out, "--stack-size");
    ck_assert_int_eq(json_integer_value(json_at(rpt_json("a.profile"), "info.truncated")), 303);
}

TEST_EACH(warnings_stay_out_of_what_scripts_read, 4)
{
    static const char *const formats[] = {"-n", "--format csv", "--export folded", "--format json"};
    struct profile_health *health;
    struct made_up *made_up = healthy(&health);

    health->samples_lost = 500;
    array_push(&made_up_recording(made_up)->header.notes, string_copy("Cycles fell back."));
    made_up_write(made_up, "a.profile");

    struct outcome outcome = run_rpt("%s a.profile", formats[_i]);

    ASSERT_LACKS(outcome.out, "Warning:");
    ASSERT_CONTAINS(outcome.err, "warning: 500 samples (33.3%) lost");
    ASSERT_CONTAINS(outcome.err, "Cycles fell back.");
    outcome = run_rpt("-q %s a.profile", formats[_i]);
    ASSERT_CONTAINS(outcome.err, "500 samples");
    ASSERT_LACKS(outcome.err, "Cycles fell back.");
}

TEST(a_recording_that_is_merged_twice_is_pointed_out)
{
    struct profile_health *health;

    made_up_write(healthy(&health), "a.profile");
    made_up_write(healthy(&health), "b.profile");
    ASSERT_LACKS(run_rpt("a.profile b.profile").out, "counts each time");
    ASSERT_CONTAINS(run_rpt("a.profile a.profile").out, "counts each time");
}
