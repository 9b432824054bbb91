#include "tests/unit/report/made_up.h"

static void write_recursion(void)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 75, "main;flat");
    made_up_samples(made_up, 20, "main;walk#1;walk#2;walk#2;walk#2|visit#2");
    made_up_samples(made_up, 5, "main;walk#1;walk#2;flat");
    made_up_write(made_up, "a.profile");
}

TEST(recursion_counts_once_in_a_total)
{
    write_recursion();
    ck_assert_str_eq(rpt_rows("--inclusive a.profile"), "0 0.00 100 100.00 server main|"
                                                        "80 80.00 80 80.00 server flat|"
                                                        "20 20.00 25 25.00 server walk");
}

TEST(a_tree_in_a_pipe_is_indented_by_depth)
{
    write_recursion();
    ck_assert_str_eq(run_rpt("--tree --inlines -n -t 10 a.profile").out,
                     "  100  100.00   0.00  server  main\n"
                     "   75   75.00  75.00  server    flat\n"
                     "   25   25.00   0.00  server    walk\n"
                     "   25   25.00   0.00  server      walk\n"
                     "   20   20.00   0.00  server        walk\n"
                     "   20   20.00   0.00  server          walk\n"
                     "   20   20.00  20.00  server            visit\n");
}

TEST(a_threshold_hides_rare_functions_but_not_their_samples)
{
    struct made_up *made_up = made_up_new();

    made_up_samples(made_up, 83, "main;hot");
    made_up_samples(made_up, 5, "main#1;spread#1");
    made_up_samples(made_up, 5, "main#2;spread#2");
    made_up_samples(made_up, 3, "main;rare");
    made_up_samples(made_up, 4, "main;rare;hot");
    made_up_write(made_up, "a.profile");
    ck_assert_str_eq(rpt_rows("--tree -t 10 a.profile"),
                     "100 100.00 0.00 server main|83 83.00 83.00 server hot|"
                     "10 10.00 10.00 server spread");
}

TEST(a_tree_on_a_terminal_indents_only_where_it_branches)
{
    write_recursion();
    ck_assert_str_eq(run_rpt_on_terminal(80, 24, "--tree -n -t 0 a.profile").out,
                     "  100  100.00   0.00  server  main\n"
                     "   75   75.00  75.00  server  \u251c flat\n"
                     "   25   25.00   0.00  server  \u2514 walk\n"
                     "   25   25.00   0.00  server    walk\n"
                     "   20   20.00   0.00  server    \u251c walk\n"
                     "   20   20.00  20.00  server    \u2502 walk\n"
                     "    5    5.00   5.00  server    \u2514 flat\n");
}

TEST(an_inverted_tree_leads_from_the_running_code_to_its_callers)
{
    write_recursion();
    ck_assert_str_eq(run_rpt("--tree --invert -n --focus flat a.profile").out,
                     "   80  100.00  server  flat\n"
                     "   75   93.75  server    main\n"
                     "    5    6.25  server    walk\n"
                     "    5    6.25  server      walk\n"
                     "    5    6.25  server        main\n");
}

TEST(a_call_graph_lists_callers_and_callees)
{
    write_recursion();
    ck_assert_str_eq(run_rpt("--callgraph -n --top 2 a.profile").out,
                     "   80   80.00  80.00  server  flat\n"
                     "   75   75.00         server    <- main\n"
                     "    5    5.00         server    <- walk\n"
                     "\n"
                     "   25   25.00  20.00  server  walk\n"
                     "   25   25.00         server    <- main\n"
                     "   25   25.00         server    <- walk\n"
                     "   25   25.00         server    -> walk\n"
                     "    5    5.00         server    -> flat\n");
    ASSERT_CONTAINS(run_rpt("-c --format csv a.profile").out,
                    "\ncaller,75,75.0000,,,,75000000,server,main\n");
}

TEST(the_deepest_stack_fits_every_view)
{
    struct made_up *made_up = made_up_new();
    struct buffer stack = {0};

    for (int depth = 0; depth < PROFILE_MAX_STACK_DEPTH; depth++)
        buffer_put_string(&stack, depth ? ";down" : "[truncated]");
    made_up_samples(made_up, 1, buffer_string(&stack));
    made_up_write(made_up, "a.profile");
    buffer_free(&stack);
    ck_assert_uint_eq(json_array_size(json_at(rpt_json("--tree a.profile"), "rows")),
                      PROFILE_MAX_STACK_DEPTH);
    ck_assert_uint_eq(json_array_size(json_at(rpt_json("--invert a.profile"), "rows")),
                      PROFILE_MAX_STACK_DEPTH);
    ck_assert_str_eq(rpt_rows("--inclusive a.profile"),
                     "1 100.00 1 100.00 server down|0 0.00 1 100.00 [truncated] [truncated]");
}

/* The reference model: each sample's stack is a string with a letter for each function. */
enum { SAMPLES = 200, MAX_DEPTH = 9, LETTERS = 4 };
typedef char model[SAMPLES][MAX_DEPTH + 1];

static void write_random(model stacks, uint64_t seed)
{
    struct made_up *made_up = made_up_new();
    struct buffer text = {0};

    for (size_t sample = 0; sample < SAMPLES; sample++) {
        size_t depth = 1 + random_below(&seed, MAX_DEPTH);

        text.size = 0;
        for (size_t i = 0; i < depth; i++) {
            stacks[sample][i] = (char)('a' + random_below(&seed, LETTERS));
            buffer_printf(&text, "%s%c#%d",
                          !i                       ? ""
                          : random_below(&seed, 3) ? ";"
                                                   : "|",
                          stacks[sample][i], (int)random_below(&seed, 2));
        }
        made_up_samples(made_up, 1, buffer_string(&text));
    }
    made_up_write(made_up, "a.profile");
    buffer_free(&text);
}

static bool contains(const char *stack, const char *part)
{
    return strstr(stack, part);
}

static bool ends_with_reversed(const char *stack, const char *part)
{
    size_t length = strlen(stack);

    for (; *part; part++)
        if (!length || stack[--length] != *part)
            return false;
    return true;
}

static void check_total(json_t *row, model stacks, bool (*holds)(const char *, const char *),
                        const char *part)
{
    json_int_t expected = 0;

    for (size_t sample = 0; sample < SAMPLES; sample++)
        expected += holds(stacks[sample], part);
    ck_assert_msg(json_integer_value(json_at(row, "total_samples")) == expected, "%s", part);
}

static char letter_of(json_t *row)
{
    return json_string_value(json_at(row, "symbol"))[0];
}

TEST_EACH(totals_equal_a_count_of_the_stacks, 10)
{
    model stacks = {0};
    char path[MAX_DEPTH + 1];
    json_t *row, *other;
    size_t i, j;

    write_random(stacks, (uint64_t)_i);
    for (int invert = 0; invert < 2; invert++) {
        json_t *rows =
            json_at(rpt_json("--inlines %s a.profile", invert ? "--invert" : "--tree"), "rows");

        ck_assert_uint_gt(json_array_size(rows), SAMPLES);
        json_array_foreach(rows, i, row)
        {
            json_int_t depth = json_integer_value(json_at(row, "depth"));

            path[depth] = letter_of(row);
            path[depth + 1] = '\0';
            check_total(row, stacks, invert ? ends_with_reversed : starts_with, path);
        }
    }

    json_t *flat = json_at(rpt_json("--inlines --inclusive a.profile"), "rows");

    ck_assert_uint_eq(json_array_size(flat), LETTERS);
    json_array_foreach(flat, i, row)
        check_total(row, stacks, contains, (char[]){letter_of(row), '\0'});

    json_t *functions = json_at(rpt_json("--inlines --callgraph a.profile"), "rows");

    ck_assert_uint_eq(json_array_size(functions), LETTERS);
    json_array_foreach(functions, i, row)
    {
        check_total(row, stacks, contains, (char[]){letter_of(row), '\0'});
        ck_assert_uint_eq(json_array_size(json_at(row, "callers")), LETTERS);
        json_array_foreach(json_at(row, "callers"), j, other)
            check_total(other, stacks, contains, (char[]){letter_of(other), letter_of(row), '\0'});
        json_array_foreach(json_at(row, "callees"), j, other)
            check_total(other, stacks, contains, (char[]){letter_of(row), letter_of(other), '\0'});
    }
}
