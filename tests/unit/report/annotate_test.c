#include <elf.h>
#include <md5.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/unit/report/made_up.h"

static const char source[] = "static int twice(int x)\n"
                             "{\n"
                             "\treturn 2 * x;\n"
                             "}\n"
                             "int work(int x)\n"
                             "{\n"
                             "\tx = twice(x);\n"
                             "\treturn helper(x) + 1;\n"
                             "}\n"
                             "int unrelated;\n";

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* Its source is in src/work.c, and it was built as /build/src/work.c. */
static struct made_up *built_elsewhere(void)
{
    struct made_up *made_up = made_up_new();

    enter_empty_folder();
    ck_assert(mkdir("src", 0700) == 0);
    write_file("src/work.c", source);
    made_up_samples(made_up, 6, "work@/build/src/work.c:7#1000|twice@/build/src/work.c:3#1000");
    made_up_samples(made_up, 1, "work@/build/src/work.c:8#1007");
    made_up_samples(made_up, 3, "work@/build/src/work.c:8#1006;helper#2000");
    made_up_function(made_up, "work")->file = made_up_function(made_up, "twice")->file = 1;
    made_up_function(made_up, "work")->line = 5;
    made_up_function(made_up, "twice")->line = 1;
    return made_up;
}

TEST(source_lines_have_their_own_samples_and_their_totals)
{
    made_up_write(built_elsewhere(), "a.profile");

    struct outcome outcome = run_rpt("--annotate work -n --source-map /build=.");

    ck_assert_str_eq(outcome.err, "");
    ck_assert_str_eq(outcome.out, "work in server: 70.00%, 100.00% with callees (./src/work.c)\n"
                                  "                            5  int work(int x)\n"
                                  "                            6  {\n"
                                  "                      6     7      x = twice(x);\n"
                                  "      1    10.00      4     8      return helper(x) + 1;\n"
                                  "                            9  }\n"
                                  "\n"
                                  "Inlined there: twice (./src/work.c)\n"
                                  "                            1  static int twice(int x)\n"
                                  "                            2  {\n"
                                  "      6    60.00      6     3      return 2 * x;\n"
                                  "                            4  }\n");
    ASSERT_CONTAINS(rpt_rows("--annotate twice --source-dir ."), "6 60.00 6 3 return 2 * x;");
}

TEST_EACH(source_from_another_machine_is_found, 5)
{
    static const char *const options[] = {"--source-dir .", "--source-dir src",
                                          "--source-map /build/src/=src", "--search-dirs x,src",
                                          "--base-dirs /build"};

    made_up_write(built_elsewhere(), "a.profile");
    ASSERT_CONTAINS(rpt_rows("--annotate %s", options[_i]), "return helper(x)");
}

TEST(missing_source_still_gives_the_counts)
{
    made_up_write(built_elsewhere(), "a.profile");

    struct outcome outcome = run_rpt("--annotate --source-map /bui=. a.profile");

    ASSERT_CONTAINS(outcome.out, "Cannot find the source file /build/src/work.c");
    ASSERT_CONTAINS(outcome.out, "There is no line information for helper");
    ASSERT_CONTAINS(outcome.out, "      1    10.00      4     8\n");
}

TEST(a_source_path_that_is_a_pipe_is_not_read)
{
    made_up_write(built_elsewhere(), "a.profile");
    ck_assert(mkfifo("work.c", 0600) == 0);
    ASSERT_CONTAINS(run_rpt("--annotate --source-map /build/src=.").out, "Cannot find");
}

TEST_EACH(source_that_may_have_changed_gets_a_warning, 6)
{
    static const char *const doubts[] = {NULL,
                                         "checksum differs",
                                         "size has changed",
                                         "after it was compiled",
                                         "newer than the binary",
                                         "too short"};
    struct made_up *made_up = built_elsewhere();
    struct profile_file *file = &made_up->profile.files.items[1];
    struct bytes compiled = string_bytes(_i ? "other" : source);
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5_CTX context;

    MD5Init(&context);
    MD5Update(&context, compiled.data, compiled.size);
    MD5Final(digest, &context);
    /* A checksum that holds outweighs the dates. */
    if (_i <= 1)
        buffer_put(&file->md5, digest, sizeof digest);
    file->size = _i == 2;
    file->modified_s = _i == 3;
    file->built_s = _i <= 4;
    if (_i == 5)
        write_file("src/work.c", "int work;\n");
    made_up_write(made_up, "a.profile");

    const char *messages = run_rpt("--annotate work -n --source-dir src").err;

    if (doubts[_i])
        ASSERT_CONTAINS(messages, doubts[_i]);
    else
        ck_assert_str_eq(messages, "");
}

TEST(the_word_after_annotate_is_a_function_unless_it_names_a_profile)
{
    struct made_up *made_up = built_elsewhere();

    ck_assert(mkdir("work", 0700) == 0);
    made_up_write(made_up, "src/a.profile");
    ASSERT_LACKS(rpt_rows("--annotate work src"), "helper");
    ASSERT_CONTAINS(rpt_rows("--annotate src"), "helper");
}

TEST(an_unknown_function_gets_suggestions)
{
    made_up_write(built_elsewhere(), "a.profile");

    struct outcome outcome = run_rpt("--annotate helpr");

    ck_assert_int_eq(outcome.status, 1);
    ASSERT_CONTAINS(outcome.err, "these are similar: helper");
    ASSERT_CONTAINS(run_rpt("--annotate nothing").err, "the hottest are: work, helper");
}

TEST_EACH(instructions_have_their_samples_and_calls_their_callee, 2)
{
    static const struct {
        uint32_t machine;
        uint8_t code[12];
        const char *rows;
    } cases[] = {
        {EM_X86_64,
         {0x01, 0xff, 0xe8, 0xf9, 0x0f, 0, 0, 0xff, 0xc0, 0x06, 0x90, 0xc3},
         "6 60.00 6 1000 addl %edi, %edi // work.c:3|3 1002 callq 0x2000 <helper> // work.c:8|"
         "1 10.00 1 1007 incl %eax // work.c:8|1009 .byte 0x06|100a nop|100b retq"},
        {EM_AARCH64,
         {0x00, 0x00, 0x00, 0x0b, 0xff, 0x03, 0x00, 0x94, 0xc0, 0x03, 0x5f, 0xd6},
         "6 60.00 6 1000 add w0, w0, w0 // work.c:3|1 10.00 4 1004 bl #0x2000 <helper> // work.c:8|"
         "1008 ret"},
    };
#ifndef HAVE_CAPSTONE
    SKIP("this build has no capstone");
#endif
    struct made_up *made_up = built_elsewhere();
    struct profile_function *work = made_up_function(made_up, "work");

    made_up->profile.images.items[1].machine = cases[_i].machine;
    made_up_function(made_up, "helper")->address = 0x2000;
    work->address = 0x1000;
    work->size = sizeof cases[_i].code;
    buffer_put(&work->code, cases[_i].code, sizeof cases[_i].code);
    made_up_write(made_up, "a.profile");
    ASSERT_CONTAINS(rpt_rows("--annotate work --assembly"), cases[_i].rows);
    ASSERT_CONTAINS(rpt_rows("--annotate twice --assembly"), cases[_i].rows);
    ASSERT_CONTAINS(rpt_rows("--source -a"), "Instructions of work");
    ASSERT_CONTAINS(run_rpt("--annotate helper --assembly").out, "--bundle full");
}
