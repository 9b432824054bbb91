#include "tests/unit/report/made_up.h"

struct function {
    const char *linkage_name, *origin;
};

/* Functions that are all named "f", with 40, 30, 20 and 10 samples. */
static void write_namesakes(const char *path, const struct function functions[4])
{
    struct made_up *made_up = made_up_new();

    for (size_t i = 0; i < 4 && functions[i].linkage_name; i++) {
        char name[] = {'f', (char)('0' + i), '\0'};

        made_up_samples(made_up, 40 - 10 * i, name);

        struct profile_function *function = made_up_function(made_up, name);

        function->name[1] = '\0';
        function->address = 0x10 * (i + 1);
        free(function->linkage_name);
        function->linkage_name = string_copy(functions[i].linkage_name);
        function->origin = string_copy(functions[i].origin);
    }
    made_up_write(made_up, path);
}

static const struct {
    struct function functions[4];
    const char *folded;
} cases[] = {
    {{{"_Z1fi", ""}, {"_Z1fd", ""}, {"_Z1fi.cold", ""}}, "server;f(double) 30\nserver;f(int) 60\n"},
    {{{"", ""}, {"f.cold", "a.c"}, {"f.isra.0", "b.c"}}, "server;f 90\n"},
    {{{"", ""}, {"", "a.c"}, {"f.cold", "a.c"}, {"f.cold", "b.c"}},
     "server;f 50\nserver;f (a.c) 50\n"},
    {{{"", "a.c:3"}, {"", "a.c:9"}, {"", "a.c:3"}, {"", "b.c:3"}},
     "server;f (a.c:3) 60\nserver;f (a.c:9) 30\nserver;f (b.c) 10\n"},
    {{{"", "local"}, {"", "local"}}, "server;f (local 0x10) 40\nserver;f (local 0x20) 30\n"},
    {{{"_ZL1fi", "a.h:3"}, {"", "a.h:3"}, {"_Z1fd", ""}},
     "server;f(double) 20\nserver;f(int) 70\n"},
};

TEST_EACH(namesakes_get_the_shortest_names_that_tell_them_apart, COUNT_OF(cases))
{
    write_namesakes("a.profile", cases[_i].functions);
    ck_assert_str_eq(run_rpt("--export folded a.profile").out, cases[_i].folded);
}

TEST(both_sides_of_a_diff_spell_an_overload_alike)
{
    write_namesakes("a.profile", (struct function[4]){{"_Z1fi", ""}});
    write_namesakes("b.profile", (struct function[4]){{"_Z1fi", ""}, {"_Z1fd", ""}});

    json_t *rows = json_at(rpt_json("--diff a.profile --sort symbol b.profile"), "rows");

    ck_assert_uint_eq(json_array_size(rows), 2);
    ck_assert_str_eq(json_string_value(json_at(rows, "1.symbol")), "f(int)");
    ck_assert_int_eq(json_integer_value(json_at(rows, "1.base_samples")), 40);
}

TEST(patterns_match_by_character_and_never_take_long)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 3,
                    "main;gr\xc3\xb6\xc3\x9f"
                    "e");
    made_up_samples(made_up, 1,
                    "main;bad\xff"
                    "byte)");
    made_up_write(made_up, "a.profile");
    ASSERT_CONTAINS(rpt_rows("-i gr??e a.profile"), "3 100.00");
    ASSERT_CONTAINS(rpt_rows("--focus ^gr..e$ a.profile"), "3 100.00");
    ASSERT_CONTAINS(rpt_rows("--focus byte)$ a.profile"), "1 100.00");
    ASSERT_CONTAINS(run_rpt("--focus (a*)*\\1b a.profile").err, "back-reference");
    ASSERT_CONTAINS(run_rpt("--focus (a{999}){999} a.profile").err, "multiply");
}

TEST(a_slip_is_answered_with_the_nearest_option_that_does_something)
{
    ASSERT_CONTAINS(run_rpt("--htm1").err, "did you mean --html?");
    ASSERT_LACKS(run_rpt("--hml").err, "--xml");
}
