#include <math.h>

#include "report/view/shorten.h"
#include "report/writer/table/number.h"
#include "tests/unit/report/made_up.h"

static const char long_name[] =
    "std::vector<std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >, "
    "std::allocator<std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> "
    "> "
    "> >::push_back(std::pair<int, long> const&)";

TEST_EACH(a_long_name_loses_its_least_telling_part_first, 12)
{
    static const struct {
        const char *name;
        size_t width;
        const char *shortened;
    } cases[] = {
        {long_name, 300, long_name},
        {long_name, 70, "std::vector<std::string>::push_back(std::pair<int, long> const&)"},
        {long_name, 60, "std::vector<std::string>::push_back(std::pair<..> const&)"},
        {long_name, 40, "std::vector<std::string>::push_back(..)"},
        {long_name, 30, "std::vector<..>::push_back(..)"},
        {long_name, 15, "..push_back(..)"},
        {"(anonymous namespace)::A<int>::operator<<(int, long)", 44,
         "(anonymous namespace)::A<..>::operator<<(..)"},
        {"<app::Queue<app::Job> as app::Run>::run", 35, "<app::Queue<..> as app::Run>::run"},
        {"A::operator()<std::pair<int, int> >", 20, "A::operator()<..>"},
        {"main.(*Server).handleConnection", 24, "main.(*Serv..eConnection"},
        {"\u6f22\u5b57\u6f22\u5b57\u6f22\u5b57", 8, "\u6f22..\u5b57"},
        {"f<<<<((((", 5, "f<.."},
    };
    struct buffer text = {0};

    buffer_put_string(&text, cases[_i].name);
    shorten(&text, CELL_SYMBOL, cases[_i].width, &(struct terminal){0});
    ck_assert_str_eq(buffer_string(&text), cases[_i].shortened);
    buffer_free(&text);
}

TEST(numbers_are_written_as_printf_writes_them)
{
    static const double odd[] = {-0.0, -1.5, 1e30, 9999.996, INFINITY, NAN};
    struct buffer found = {0}, expected = {0};
    uint64_t seed = 0;

    for (size_t i = 0; i < 20000; i++) {
        double real = i < COUNT_OF(odd) ? odd[i] : 100.0 * (double)i / (i % 2 ? 20000 : 20011);
        uint64_t whole = i ? random_u64(&seed) >> i % 64 : UINT64_MAX;

        put_hundredths(&found, real);
        put_decimal(&found, whole);
        buffer_printf(&expected, "%.2f%llu", real, (unsigned long long)whole);
    }
    ck_assert(bytes_equal(buffer_bytes(&found), buffer_bytes(&expected)));
    buffer_free(&found);
    buffer_free(&expected);
}

static size_t count_lines(const char *text, size_t max_width)
{
    size_t count = 0;

    for (; *text; text = strchr(text, '\n') + 1, count++) {
        char *line = string_copy_n(text, strcspn(text, "\n"));

        ck_assert_msg(display_width(line) <= max_width, "too wide: %s", line);
        free(line);
    }
    return count;
}

static void write_many(void)
{
    struct made_up *made_up = made_up_new();

    made_up_recording(made_up)->health.samples_lost = 9000;
    made_up_process(made_up, 7, long_name)->command = string_copy(long_name);
    for (int i = 0; i < 100; i++) {
        char *stack = string_printf("main;f%d;liba-rather-long-name.so.1!%s%d@a/b.c:%d", i % 3,
                                    long_name, i, i);

        made_up_samples(made_up, 100 + (size_t)i * (size_t)i, stack);
        free(stack);
    }
    made_up_write(made_up, "a.profile");
}

TEST_EACH(every_table_fits_the_terminal, 9)
{
    static const char *const views[] = {"-l",          "--inclusive", "--lines",
                                        "--processes", "--tree",      "-c",
                                        "--info",      "--annotate",  "--diff a.profile"};
    char arguments[64];

    write_many();
    snprintf(arguments, sizeof arguments, "%s a.profile", views[_i]);
    for (unsigned width = 70; width <= 130; width += 30)
        ck_assert_uint_gt(count_lines(run_rpt_on_terminal(width, 30, arguments).out, width), 5);
}

TEST(a_terminal_shows_one_screen_and_a_pipe_shows_all)
{
    write_many();

    const char *screen = run_rpt_on_terminal(80, 30, "-l a.profile").out;

    ck_assert_uint_lt(count_lines(screen, 80), 30);
    ASSERT_CONTAINS(screen, "push_back");
    ASSERT_CONTAINS(screen, "80 more rows");
    ck_assert_uint_eq(count_lines(run_rpt_on_terminal(80, 30, "-ln --top all a.profile").out, 80),
                      100);
    setenv("COLUMNS", "40", true);
    ck_assert_uint_eq(count_lines(run_rpt("-ln a.profile").out, SIZE_MAX), 100);
    ASSERT_CONTAINS(run_rpt("-ln a.profile").out, long_name);
}

static const char hostile[] = "=1+2,\"<b>\"\n\033[31m\xc2\x9b\xe2\x80\xa8\xe6\xbc";

static void make_hostile(char **text)
{
    free(*text);
    *text = string_copy(hostile);
}

static void write_hostile(void)
{
    struct made_up *made_up = made_up_new();
    struct profile *profile = &made_up->profile;
    struct tape_header *header = &made_up_recording(made_up)->header;

    made_up_cgroup(made_up, hostile);
    made_up_samples(made_up, 3, "f@f.c:1");
    make_hostile(&profile->functions.items[1].name);
    profile->functions.items[1].unnamed = UNNAMED_NO_SYMBOL;
    make_hostile(&profile->images.items[1].name);
    make_hostile(&profile->images.items[1].advice);
    make_hostile(&profile->files.items[1].path);
    make_hostile(&profile->threads.items[1].name);
    make_hostile(&profile->processes.items[1].name);
    make_hostile(&profile->processes.items[1].command);
    make_hostile(&profile->events.items[1].name);
    make_hostile(&header->host);
    make_hostile(&header->target);
    array_push(&header->labels, string_copy(hostile));
    array_push(&header->notes, string_copy(hostile));
    made_up_write(made_up, "a.profile");
}

static void check_printable(const char *text)
{
    uint32_t c;

    for (size_t length; *text; text += length) {
        length = utf8_decode(text, &c);
        ck_assert_msg(length && (c == '\n' || (c >= ' ' && c < 0x7f) || c == 0x2026), "U+%04X", c);
    }
}

TEST_EACH(hostile_names_stay_text, 12)
{
    static const char *const views[] = {"",          "-l",        "--lines",    "--processes",
                                        "--threads", "--cgroups", "--hosts",    "--tree",
                                        "-c",        "--info",    "--annotate", "--pid 1"};
    static const char *const formats[] = {"text", "csv", "json"};
    char arguments[64];

    write_hostile();
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        snprintf(arguments, sizeof arguments, "%s --format %s a.profile", views[_i], formats[i]);

        struct outcome outcome = run_rpt("%s", arguments);

        ck_assert_int_eq(outcome.status, 0);
        check_printable(outcome.out);
        check_printable(outcome.err);
        check_printable(run_rpt_on_terminal(60, 24, arguments).out);
    }
}

TEST(a_hostile_name_is_one_harmless_field)
{
    write_hostile();
    ck_assert_str_eq(
        run_rpt("--format csv a.profile").out,
        "samples,percent,weight,image\n"
        "3,100.0000,3000000,\"'=1+2,\"\"<b>\"\"\\n\\x1b[31m\\u009b\\u2028\\xe6\\xbc\"\n");
    ck_assert_uint_eq(count_lines(run_rpt("--threads -n a.profile").out, SIZE_MAX), 1);
    ck_assert_str_eq(json_string_value(json_at(rpt_json("--threads a.profile"), "rows.0.thread")),
                     "=1+2,\"<b>\"\n\033[31m\xc2\x9b\xe2\x80\xa8\\xe6\\xbc");
}
