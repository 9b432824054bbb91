#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/chunk.h"
#include "format/support/file.h"
#include "tests/unit/report/made_up.h"

static void set_age(const char *path, time_t age_s)
{
    struct timespec when = {time(NULL) - age_s};

    ck_assert(utimensat(AT_FDCWD, path, (struct timespec[]){when, when}, 0) == 0);
}

static void write_profile(const char *path, const char *stack, time_t age_s)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 1, stack);
    made_up_write(made_up, path);
    set_age(path, age_s);
}

static void write_tape(const char *path, time_t age_s)
{
    struct chunk_packer *packer = chunk_packer_new(1);
    struct buffer chunk = {0};
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    chunk_pack(packer, &(struct chunk_header){CHUNK_FORMAT_TAPE, TAPE_HEADER}, string_bytes("x"),
               &chunk);
    ck_assert(write_all(fd, chunk.data, chunk.size));
    close(fd);
    set_age(path, age_s);
    buffer_free(&chunk);
    chunk_packer_free(packer);
}

TEST(the_newest_profile_is_the_default_and_others_are_mentioned)
{
    enter_empty_folder();
    write_profile("a.profile", "older", 30);
    write_tape("a.zst", 40);
    ck_assert_str_eq(run_rpt("-l").err, "");
    write_profile("b.profile", "newest", 10);
    write_profile("c.profile", "oldest", 50);

    struct outcome outcome = run_rpt("-l");

    ASSERT_CONTAINS(outcome.out, "Profile: b.profile");
    ASSERT_CONTAINS(outcome.out, "newest");
    ASSERT_CONTAINS(outcome.err, "passed over 2 other profiles");
    ck_assert_str_eq(run_rpt("-q").err, "");
    ASSERT_CONTAINS(run_rpt("--diff ./b.profile").out, "Profile: a.profile");
}

TEST_EACH(a_folder_stands_for_its_newest_profile, 3)
{
    static const char *const ways[] = {"runs", "--session-dir runs", "archive:runs"};

    enter_empty_folder();
    ck_assert(mkdir("runs", 0700) == 0);
    write_profile("here.profile", "here", 0);
    write_profile("runs/data.profile", "there", 20);
    write_tape("runs/other.zst", 10);

    struct outcome outcome = run_rpt("-l %s", ways[_i]);

    ASSERT_CONTAINS(outcome.out, "there");
    ASSERT_CONTAINS(outcome.err, "runs/other.zst is newer");
    ASSERT_CONTAINS(outcome.err, RPT_NAME " runs/other.zst");
}

TEST_EACH(sessions_and_braces_choose_the_files, 9)
{
    static const char *const cases[][3] = {
        {"session:previous", "data.profile.old"},
        {"session:current,previous session-exclude:current", "data.profile.old"},
        {"session-exclude:previous", "data.profile"},
        {"archive:runs session:previous", "runs/data.profile.old"},
        {"{ session:previous } { }", "data.profile", "data.profile.old"},
        {"{ } { session:previous }", "data.profile.old", "data.profile"},
        {"image:server { archive:runs }", "data.profile", "runs/data.profile"},
        {"runs { session:previous }", "runs/data.profile", "runs/data.profile.old"},
        {"{ data.profile } { runs }", "runs/data.profile", "data.profile"},
    };
    static const char *const files[] = {"data.profile", "data.profile.old", "runs/data.profile",
                                        "runs/data.profile.old"};

    enter_empty_folder();
    ck_assert(mkdir("runs", 0700) == 0);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_profile(files[i], files[i], 0);

    char *expected = string_copy(rpt_rows("-l %s%s %s", cases[_i][2] ? "--diff " : "",
                                          or_empty(cases[_i][2]), cases[_i][1]));

    ASSERT_CONTAINS(expected, cases[_i][1]);
    ck_assert_str_eq(rpt_rows("-l %s", cases[_i][0]), expected);
    free(expected);
}

TEST(both_sessions_are_merged_and_a_missing_one_is_explained)
{
    enter_empty_folder();
    write_profile("data.profile", "new", 0);
    ASSERT_CONTAINS(run_rpt("session:previous").err, "no previous session");
    write_profile("data.profile.old", "old", 0);
    ck_assert_str_eq(rpt_rows("-l session:current,previous"),
                     "1 50.00 server new|1 50.00 server old");
}

TEST(beside_a_library_an_image_is_the_program_that_uses_it)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 4, "main");
    made_up_samples(made_up, 2, "main;libc.so!read");
    made_up_process(made_up, 200, "client");
    made_up_thread(made_up, 200, "client");
    made_up_samples(made_up, 1, "libc.so!write");
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(rpt_rows("-l image:/opt/server lib-image:libc* a.profile"),
                     "2 100.00 libc.so read");
}

TEST(a_tape_that_is_not_the_default_must_be_named)
{
    enter_empty_folder();
    ASSERT_CONTAINS(run_rpt("-l").err, "there is no *.profile or data.zst in this folder");
    write_tape("it's.zst", 0);

    struct outcome outcome = run_rpt("-l");

    ck_assert_int_eq(outcome.status, 1);
    ASSERT_CONTAINS(outcome.err, RPT_NAME " 'it'\\''s.zst'");
}

TEST_EACH(wrong_usage_exits_2_and_says_why, 24)
{
    static const char *const cases[][2] = {
        {"--symbols --threads", "only one view"},
        {"--diff a.profile --diff b.profile", "there is one base"},
        {"--format xml", "not one of text, json, csv"},
        {"--export gif", "not one of folded"},
        {"--pid x", "not a whole number"},
        {"--cpu 3-1", "runs backwards"},
        {"--time 5s", "not FROM,TO"},
        {"--time 5s,4s", "does not end after it starts"},
        {"--time soon,", "not a time"},
        {"--focus (", "not a regular expression"},
        {"-t 101", "over 100%"},
        {"--top 0", "above 0"},
        {"--fail-above 10", "needs --diff"},
        {"--diff a.profile --info", "does not work with"},
        {"--threads --invert", "works with --tree"},
        {"--xml", "--format json"},
        {"--source --output-dir out", "-o FILE"},
        {"-s ./program", "--source"},
        {"--source -d src", "--search-dirs"},
        {"{ a } { b", "{ old } { new }"},
        {"{ a } { b } { c }", "--diff"},
        {"{ tid:1 } { tid:2 }", "one filter"},
        {"session:monday", "current and previous"},
        {"session-exclude:current", "leaves no session"},
    };
    struct outcome outcome = run_rpt("%s", cases[_i][0]);

    ck_assert_int_eq(outcome.status, EXIT_USAGE);
    ck_assert_str_eq(outcome.out, "");
    ASSERT_CONTAINS(outcome.err, cases[_i][1]);
}

TEST(a_failed_report_leaves_the_output_file_as_it_was)
{
    struct buffer content = {0};
    struct stat status;

    enter_empty_folder();
    write_profile("a.profile", "kept", 0);
    ck_assert_str_eq(run_rpt("-l -o out").out, "");
    ck_assert_int_eq(run_rpt("--annotate nothing -o out").status, 1);
    ck_assert(read_file_at(AT_FDCWD, "out", MIB, &content) && stat("out", &status) == 0);
    ASSERT_CONTAINS(buffer_string(&content), "kept");
    ck_assert_int_eq(status.st_mode & 0777, 0600);
    ASSERT_CONTAINS(run_rpt("-o a.profile").err, "would replace it");
    ASSERT_CONTAINS(rpt_rows("-l"), "kept");
    buffer_free(&content);
}

TEST(a_profile_without_samples_is_reported_and_explained)
{
    made_up_write(made_up_new(), "a.profile");
    ck_assert_uint_eq(json_array_size(json_at(rpt_json("--tree a.profile"), "rows")), 0);
    ASSERT_CONTAINS(run_rpt("a.profile").err, "has no samples");
}

TEST_EACH(opreports_options_work, 11)
{
    static const char *const cases[][2] = {
        {"-la", "3 75.00 3 75.00 server z(std::__cxx11::list)|1 25.00 4 100.00 libc.so a"},
        {"-lr", "1 25.00 libc.so a|3 75.00 server z(std::__cxx11::list)"},
        {"-l -s symbol -D smart", "1 25.00 libc.so a|3 75.00 server z(std::list)"},
        {"-l --sort=vma -D none", "1 25.00 libc.so a|3 75.00 server _Z1z"},
        {"-lw -D none", "3 75.00 0x20 server _Z1z|1 25.00 0x10 libc.so a"},
        {"-lg -D none", "3 75.00 z.c:4 server _Z1z|1 25.00 - libc.so a"},
        {"-lgf -D none -t 50", "3 75.00 src/z.c:4 /opt/server _Z1z"},
        {"-l -d -m all --verbose debug -e z", "1 100.00 0x0 - libc.so a"},
        {"-l /proc/self/exe", ""},
        {"-l -% -i a -p /lib/modules -R /mnt -V all", "1 25.00 libc.so a"},
        {"--symbols --exclude-dependent --demangle=none --merge=tgid,cpu --threshold=1 "
         "--objdump-params=-Mintel unit-mask:0",
         "3 100.00 server _Z1z"},
    };
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 3, "z(std::__cxx11::list)@src/z.c:9");
    made_up_samples(made_up, 1, "libc.so!a");

    struct profile_function *z = &made_up->profile.functions.items[1];

    z->linkage_name = string_copy("_Z1z");
    z->address = 0x20;
    z->file = 1;
    z->line = 4;
    made_up_function(made_up, "a")->address = 0x10;
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(rpt_rows("%s a.profile", cases[_i][0]), cases[_i][1]);
}
