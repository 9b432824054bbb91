#include "report/select/selection.h"
#include "tests/unit/report/made_up.h"

static void write_host(const char *path, uint64_t frequency_hz, size_t count, const char *stack)
{
    struct made_up *made_up = made_up_new();
    struct tape_header *header = &made_up_recording(made_up)->header;

    free(header->host);
    header->host = string_copy_n(path, strcspn(path, "."));
    header->events.items[0].frequency_hz = frequency_hz;
    made_up->next[COLUMN_WEIGHT] = NS_PER_S / frequency_hz;
    made_up_samples(made_up, count, stack);
    made_up_write(made_up, path);
}

TEST(profiles_of_different_rates_merge_by_weight)
{
    write_host("fast.profile", 1000, 1000, "main;a");
    write_host("slow.profile", 100, 300, "main;b");
    ck_assert_str_eq(rpt_rows("-l fast.profile slow.profile"),
                     "300 75.00 server b|1000 25.00 server a");
    ck_assert_str_eq(rpt_rows("--hosts slow.profile fast.profile"),
                     "300 75.00 slow|1000 25.00 fast");
    ck_assert_str_eq(rpt_rows("--export folded fast.profile slow.profile"),
                     "server;main;a 1000|server;main;b 3000");
    ASSERT_CONTAINS(run_rpt("fast.profile slow.profile").out, "different rates");
}

TEST(one_pid_on_two_hosts_is_two_processes)
{
    write_host("a.profile", 1000, 3, "main");
    write_host("b.profile", 1000, 1, "main");
    ck_assert_str_eq(rpt_rows("--processes a.profile b.profile"),
                     "3 75.00 100 server a|1 25.00 100 server b");
    ck_assert_str_eq(rpt_rows("-l a.profile b.profile"), "4 100.00 server main");
}

TEST(events_are_matched_by_name_and_not_by_position)
{
    struct made_up *made_up = made_up_new();

    made_up_event(made_up, "page-faults");
    made_up_samples(made_up, 5, "touch");
    made_up_event(made_up, "cycles");
    made_up_samples(made_up, 7, "spin");
    made_up_write(made_up, "a.profile");
    made_up = made_up_new();
    made_up_event(made_up, "cycles");
    made_up_samples(made_up, 2, "spin");
    made_up_write(made_up, "b.profile");
    ck_assert_str_eq(rpt_rows("-l --event cycles b.profile a.profile"), "9 100.00 server spin");
    ck_assert_str_eq(rpt_rows("-l --event page-faults b.profile a.profile"),
                     "5 100.00 server touch");
}

TEST(merging_keeps_one_row_for_each_distinct_stack)
{
    enum { HOSTS = 50, SAMPLES = 1200 };
    struct sources sources = {0};
    struct selection *selection;

    for (int host = 0; host < HOSTS; host++) {
        array_push(&sources.names, string_printf("host%d.profile", host));
        write_host(*array_last(&sources.names), 1000, SAMPLES, host % 2 ? "main;a|b" : "main;c");
    }
    ASSERT_OK(selection =
                  selection_load(&sources, &(struct filter){0}, BY_STACK | BY_THREAD_NAME, &err));
    ck_assert_uint_eq(selection->total.samples, HOSTS * SAMPLES);
    ck_assert_uint_eq(selection->profile.stacks.count, 1 + 3);
    ck_assert_uint_eq(selection->buckets.count, 2);
    selection_free(selection);
    sources_free(&sources);
}

TEST(blocks_of_one_weight_and_of_several_add_up)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 999, "main;a");
    made_up_thread(made_up, 101, "heavy");
    made_up->next[COLUMN_WEIGHT] = 3 * NS_PER_MS;
    made_up_samples(made_up, 501, "other;a");
    made_up_write(made_up, "a.profile");
    ck_assert_int_eq(json_integer_value(json_at(rpt_json("-l a.profile"), "rows.0.weight")),
                     2502 * NS_PER_MS);
    ck_assert_str_eq(rpt_rows("--threads a.profile"),
                     "501 60.07 100 101 server heavy|999 39.93 100 100 server server");
    ck_assert_str_eq(rpt_rows("--threads --focus main a.profile"),
                     "999 100.00 100 100 server server");
}

static void ignore_sample(void *context UNUSED, const struct sample *sample UNUSED)
{
}

TEST(a_profile_that_changes_between_two_readings_is_refused)
{
    struct sources sources = {{(char *[]){"a.profile", "b.profile"}, 2}};
    struct selection *selection;

    write_host("a.profile", 1000, 3, "main");
    write_host("b.profile", 1000, 3, "main");
    ASSERT_OK(selection = selection_load(&sources, &(struct filter){0}, BY_STACK, &err));
    write_host("a.profile", 1000, 3, "main;other");
    ASSERT_FAILS(selection_visit(selection, ignore_sample, NULL, &err), "changed while");
    selection_free(selection);
}

static uint64_t extreme(uint64_t *seed)
{
    static const uint64_t values[] = {0,         1, 1000, UINT32_MAX, INT64_MAX, UINT64_MAX - 1,
                                      UINT64_MAX};

    return values[random_below(seed, COUNT_OF(values))];
}

static void write_extreme(const char *path, uint64_t *seed)
{
    struct made_up *made_up = made_up_new();
    struct profile_recording *recording = made_up_recording(made_up);
    struct profile_health *health = &recording->health;

    made_up->profile.events.items[1].off_cpu = random_below(seed, 2);
    for (int i = 0; i < 6; i++) {
        made_up->next[COLUMN_TIME] = extreme(seed);
        made_up->next[COLUMN_WEIGHT] = extreme(seed);
        made_up->next[COLUMN_CPU] = (uint32_t)extreme(seed);
        made_up->next[COLUMN_STATE] = random_below(seed, STATE_UNKNOWN + 1);
        made_up_samples(made_up, 40, i % 2 ? "a@x.c:1;b@x.c:2|c@x.c:3" : "a@x.c:1;a@x.c:4");
    }
    for (size_t i = 1; i < made_up->profile.frames.count; i++) {
        made_up->profile.frames.items[i].line = (uint32_t)extreme(seed);
        made_up->profile.frames.items[i].address = extreme(seed);
        made_up->profile.functions.items[1 + i % 3].address = extreme(seed);
        made_up->profile.functions.items[1 + i % 3].unnamed = (uint32_t)extreme(seed) % UNNAMED_END;
    }

    uint64_t *numbers[] = {&made_up->profile.realtime_ns,
                           &recording->start_ns,
                           &recording->end_ns,
                           &health->samples,
                           &health->samples_lost,
                           &health->samples_lost_output,
                           &health->sampled_ns,
                           &health->charged_ns,
                           &health->throttles,
                           &recording->header.events.items[0].frequency_hz};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = extreme(seed);
    array_push(&health->doubts, (struct tape_gap){extreme(seed), extreme(seed)});
    made_up_write(made_up, path);
}

TEST_EACH(absurd_numbers_in_a_profile_crash_no_view, 20)
{
    static const char *const views[] = {"-l -a",
                                        "--info",
                                        "--cpus",
                                        "--tree --invert",
                                        "-c",
                                        "--annotate",
                                        "-l --time 1s,",
                                        "--diff b.profile --by-share",
                                        "--diff b.profile --fail-above 1 --tree",
                                        "--pid 1 b.profile"};
    uint64_t seed = (uint64_t)_i;

    write_extreme("a.profile", &seed);
    write_extreme("b.profile", &seed);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        ck_assert_int_ne(run_rpt("%s a.profile", views[i]).status, EXIT_USAGE);
        ck_assert_int_ne(run_rpt("%s --format json a.profile", views[i]).status, EXIT_USAGE);
    }
}
