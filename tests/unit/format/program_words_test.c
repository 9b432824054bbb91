#include "format/program_words.h"

#include "format/support/text.h"
#include "tests/unit/test.h"

static const struct {
    const char *typed, *kept;
} commands[] = {
    {"server --password=x y", "server"},
    {"/usr/bin/python3.11 -u -W ignore app.py x", "/usr/bin/python3.11 app.py"},
    {"python3 -m http.server x", "python3 -m http.server"},
    {"python3 -c x y", "python3"},
    {"python3 --unknown x y", "python3"},
    {"sh -c x y", "sh"},
    {"bash -e run.sh x", "bash run.sh"},
    {"node --require x app.js y", "node app.js"},
    {"node -e x", "node"},
    {"java -Dkey=x -cp y App z", "java App"},
    {"java -Xmx1g -jar app.jar x", "java -jar app.jar"},
    {"java @x y", "java"},
    {"env KEY=x server", "env"},
};

TEST_EACH(a_command_is_known_by_its_program_and_its_script, COUNT_OF(commands))
{
    char *typed = string_copy(commands[_i].typed), *rest = typed;
    string_array words = {0}, kept = {0};
    struct buffer line = {0};

    while (rest)
        array_push(&words, strsep(&rest, " "));
    program_words_of_command(&words, &kept);
    array_each (word, &kept)
        buffer_printf(&line, "%s%s", line.size ? " " : "", *word);
    ck_assert_str_eq(buffer_string(&line), commands[_i].kept);
    buffer_free(&line);
    array_free(&kept);
    array_free(&words);
    free(typed);
}
