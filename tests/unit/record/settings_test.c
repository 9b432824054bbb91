#include "record/settings.h"
#include "tests/unit/test.h"

struct parsed {
    struct settings settings;
    char text[256];
    char *words[32];
};

/* Words are separated by single spaces. */
static bool parse(struct parsed *parsed, const char *line, struct error *err)
{
    int count = 0;

    snprintf(parsed->text, sizeof parsed->text, "rec %s", line);
    for (char *rest = parsed->text; (parsed->words[count] = strsep(&rest, " "));)
        count++;
    return settings_parse(&parsed->settings, count, parsed->words, err);
}

static const struct {
    const char *line;
    size_t pids;
    const char *command;
} target_lines[] = {
    {"--pid 1,2,3", 3},
    {"--pid 1\n2", 2},
    {"--pid 1 2 3 -o out -F 99", 3},
    {"-p 1 2 -p 3 4 sleep 30", 4, "sleep"},
    {"-p 1 -- 2", 1, "2"},
    {"-p 1 2 -- 3", 2, "3"},
    {"-s sleep 30", 0, "sleep"},
    {"ls -l --pid 1", 0, "ls"},
    {"--verbose debug ./program", 0, "./program"},
    {"--verbose=debug,record ./program", 0, "./program"},
    {"-V ./program", 0, "./program"},
    {"-e CPU_CLK_UNHALTED:4000000 --lazy-conversion --session-dir=runs ./program", 0, "./program"},
    {"-l -g --separate-thread --separate-cpu --vmlinux v -z ./program", 0, "./program"},
    {"--callgraph 16 ./program", 0, "./program"},
    {"--check-events --callgraph=16 cycles", 0, "cycles"},
    {"--extra-mask cycles", 0, "cycles"},
    {"-U cycles", 0, "cycles"},
    {"--count -p 1,2 -b -i 100:2 -f out --separate-thread", 2},
};

TEST_EACH(pids_and_the_command_are_told_apart, COUNT_OF(target_lines))
{
    struct parsed parsed;
    const struct target_request *target = &parsed.settings.target;

    ASSERT_OK(parse(&parsed, target_lines[_i].line, &err));
    ck_assert_uint_eq(target->pids.count, target_lines[_i].pids);
    ck_assert_pstr_eq(target->command.items[0], target_lines[_i].command);
    settings_free(&parsed.settings);
}
END_TEST

TEST(perfs_spelling_of_dwarf_survives_a_later_g)
{
    struct parsed parsed;

    ASSERT_OK(parse(&parsed, "--call-graph dwarf,8192 -g true", &err));
    ck_assert_int_eq(parsed.settings.sampling.call_graph, CALL_GRAPH_DWARF);
    ck_assert_uint_eq(parsed.settings.sampling.stack_bytes, 8192);
    settings_free(&parsed.settings);
}
END_TEST

static const struct {
    const char *line, *message;
} wrong_lines[] = {
    {"-q", "give a command"},
    {"-a true", "--append; for perf's, --system-wide"},
    {"-c 1000 true", "--separate-cpu; for perf's, --period"},
    {"-t 12", "--separate-thread; for perf's, --pid"},
    {"-v true", "--version; for perf's, --verbose"},
    {"-d", "for ophelp's, --get-default-event"},
    {"--list-events -X", "no XML"},
    {"--callgraph=dwarf true", "with --call-graph"},
    {"--pid nginx", "'nginx' is not a process id"},
    {"--pid 1 0", "'0' is not a process id"},
    {"--pid --duration 1s", "'--duration' is not a process id"},
    {"--pid 4294967297", "is not a process id"},
    {"--pid 1 -s", "only one of"},
    {"-s --method inherit", "only for a command or --pid"},
    {"--call-graph fp --stack-size 8K true", "needs --call-graph auto or dwarf"},
    {"--call-graph dwarf,1M true", "at most 64K"},
    {"--call-graph lbr true", "none, fp, dwarf"},
    {"--jvm --bundle none true", "--bundle none"},
    {"--label red true", "KEY=VALUE"},
    {"--verbose=loud true", "'loud' is not one of"},
    {"--count -F 99 true", "--frequency is for recording"},
    {"--count --call-graph dwarf true", "--call-graph is for recording"},
    {"--append --count -o totals true", "--append is for recording"},
    {"-F 0 true", "above 0"},
};

TEST_EACH(a_wrong_line_is_a_usage_error_that_says_why, COUNT_OF(wrong_lines))
{
    struct parsed parsed;
    struct error err = {0};

    ck_assert(!parse(&parsed, wrong_lines[_i].line, &err));
    ck_assert(err.usage);
    ck_assert_msg(strstr(err.cause, wrong_lines[_i].message) ||
                      strstr(err.advice, wrong_lines[_i].message),
                  "%s %s", err.cause, err.advice);
    settings_free(&parsed.settings);
}
END_TEST
