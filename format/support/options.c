#include "format/support/options.h"

#include <getopt.h>

#include "format/support/text.h"
#include "format/support/units.h"

enum { HELP_COLUMN = 30, HELP_WIDTH = 80, CODE_HELP = 256, CODE_VERSION, CODE_FIRST_ROW };

static void print_help_row(char letter, const char *name, const char *value, const char *help)
{
    int column = letter ? printf("  -%c%s", letter, name ? ", " : "") : printf("      ");

    if (name)
        column += printf("--%s", name);
    if (value)
        column += printf(" %s", value);
    if (column + 2 > HELP_COLUMN)
        column = HELP_WIDTH;
    for (; *help; help += strspn(help, " ")) {
        int length = (int)strcspn(help, " ");

        if (column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, help);
        help += length;
    }
    putchar('\n');
}

static void print_help(const struct command_line *line)
{
    fputs(line->usage, stdout);
    for (const struct option_row *row = line->rows; row < line->rows + line->row_count; row++) {
        if (!row->set)
            printf("\n%s\n", row->help);
        else if (row->help)
            print_help_row(row->letter, row->name, row->value, row->help);
    }
    print_help_row(0, "help", NULL, "print this help");
    print_help_row(0, "version", NULL, "print the version");
    printf("\nExamples:\n%s", line->examples);
}

static int argument_kind(const struct option_row *row)
{
    if (!row->value)
        return no_argument;
    return row->value[0] == '[' ? optional_argument : required_argument;
}

static struct option *describe_to_getopt(const struct command_line *line, struct buffer *letters)
{
    struct option *options = memory_zeroed(line->row_count + 3, sizeof *options), *next = options;

    buffer_put_string(letters, line->ends_at_operand ? "+:" : "-:");
    for (size_t i = 0; i < line->row_count; i++) {
        const struct option_row *row = &line->rows[i];

        if (row->name)
            *next++ = (struct option){row->name, argument_kind(row), NULL, CODE_FIRST_ROW + (int)i};
        /* A letter never takes an optional value in the same word, so that -Vq is two options. */
        if (row->letter)
            buffer_printf(letters, "%c%s", row->letter,
                          argument_kind(row) == required_argument ? ":" : "");
    }
    *next++ = (struct option){"help", no_argument, NULL, CODE_HELP};
    *next = (struct option){"version", no_argument, NULL, CODE_VERSION};
    return options;
}

static const struct option_row *row_for(const struct command_line *line, int code)
{
    if (code >= CODE_FIRST_ROW)
        return &line->rows[code - CODE_FIRST_ROW];
    for (size_t i = 0; code && i < line->row_count; i++)
        if (line->rows[i].letter == code)
            return &line->rows[i];
    return NULL;
}

static bool fail_unknown(const struct command_line *line, const char *word, struct error *err)
{
    char *name = string_copy_n(word + 2, strcspn(word + 2, "="));
    struct buffer similar = {0};
    size_t completions = 0, nearest = 2;

    /* Options that the help does not list exist only to be refused or ignored. */
    for (size_t i = 0; i < line->row_count; i++)
        if (line->rows[i].name && line->rows[i].help)
            nearest = MIN(nearest, text_distance(name, line->rows[i].name));
    for (size_t i = 0; i < line->row_count; i++) {
        const char *known = line->rows[i].name;

        if (!known || !line->rows[i].help)
            continue;
        completions += starts_with(known, name);
        if (starts_with(known, name) || text_distance(name, known) <= nearest)
            buffer_printf(&similar, "%s--%s", similar.size ? " or " : "", known);
    }
    error_set(err, 0, true, "%s option --%s", completions > 1 ? "ambiguous" : "unknown", name);
    if (similar.size)
        error_advise(err, "did you mean %s?", buffer_string(&similar));
    buffer_free(&similar);
    free(name);
    return false;
}

static bool fail_getopt(const struct command_line *line, int code, const char *word,
                        struct error *err)
{
    if (code == ':')
        return fail_usage(err, "%s needs a value: %s", word, row_for(line, optopt)->value);
    if (optopt >= CODE_HELP)
        return fail_usage(err, "%.*s takes no value", (int)strcspn(word, "="), word);
    if (optopt)
        return fail_usage(err, "unknown option -%c", optopt);
    return fail_unknown(line, word, err);
}

static bool apply(const struct command_line *line, const struct option_row *row, int argc,
                  char **argv, bool word_ended, void *settings, struct error *err)
{
    const char *value = optarg;

    if (!value && word_ended && row->takes_word && optind < argc && argv[optind][0] != '-' &&
        row->takes_word(argv[optind]))
        value = argv[optind++];
    if (row->set((char *)settings + row->offset, value, err)) {
        if (line->note)
            line->note(settings, row, value);
        return true;
    }
    err->usage = true;
    return row->name ? fail_context(err, "--%s", row->name) : fail_context(err, "-%c", row->letter);
}

typedef ARRAY(struct option_row) option_rows;

static void expand_groups(const struct command_line *line, option_rows *rows)
{
    for (const struct option_row *row = line->rows; row < line->rows + line->row_count; row++) {
        if (!row->group)
            array_push(rows, *row);
        for (size_t i = 0; row->group && i < row->group->row_count; i++) {
            struct option_row member = row->group->rows[i];

            member.offset += row->offset;
            array_push(rows, member);
        }
    }
}

static bool parse_rows(const struct command_line *line, int argc, char **argv, void *settings,
                       string_array *operands, struct error *err)
{
    struct buffer letters = {0};
    struct option *options = describe_to_getopt(line, &letters);
    bool ok = true;

    optind = 0;
    while (ok) {
        int before = MAX(optind, 1);
        int code = getopt_long(argc, argv, buffer_string(&letters), options, NULL);

        if (code == -1)
            break;
        if (code == CODE_HELP || code == CODE_VERSION) {
            if (code == CODE_HELP)
                print_help(line);
            else
                printf("%s (Ringtape) %s\n", line->tool, PACKAGE_VERSION);
            exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
        }
        if (code == 1)
            array_push(operands, optarg);
        else if (code == '?' || code == ':')
            ok = fail_getopt(line, code, argv[optind - 1], err);
        else
            ok = apply(line, row_for(line, code), argc, argv, optind > before, settings, err);
    }
    for (int i = optind; ok && i < argc; i++)
        array_push(operands, argv[i]);
    array_push(operands, NULL);
    operands->count--;
    free(options);
    buffer_free(&letters);
    return ok;
}

bool options_parse(const struct command_line *line, int argc, char **argv, void *settings,
                   string_array *operands, struct error *err)
{
    struct command_line expanded = *line;
    option_rows rows = {0};

    expand_groups(line, &rows);
    expanded.rows = rows.items;
    expanded.row_count = rows.count;

    bool ok = parse_rows(&expanded, argc, argv, settings, operands, err);

    array_free(&rows);
    return ok;
}

bool option_flag(void *field, const char *value UNUSED, struct error *err UNUSED)
{
    *(bool *)field = true;
    return true;
}

bool option_string(void *field, const char *value, struct error *err)
{
    *(const char **)field = value;
    return *value || fail(err, "the value is empty");
}

bool option_strings(void *field, const char *value, struct error *err)
{
    array_push((string_array *)field, (char *)value);
    return *value || fail(err, "the value is empty");
}

static bool check_above_zero(const uint64_t *number, struct error *err)
{
    return *number || fail(err, "the value must be above 0");
}

bool option_number(void *field, const char *value, struct error *err)
{
    return parse_number(value, field, err) && check_above_zero(field, err);
}

bool option_duration(void *field, const char *value, struct error *err)
{
    return parse_duration(value, field, err) && check_above_zero(field, err);
}

bool option_size(void *field, const char *value, struct error *err)
{
    return parse_size(value, field, err) && check_above_zero(field, err);
}

bool option_ignored(void *field UNUSED, const char *value UNUSED, struct error *err UNUSED)
{
    return true;
}

bool option_choice(const char *value, const char *const *words, unsigned *index, struct error *err)
{
    struct buffer list = {0};

    for (unsigned i = 0; words[i]; i++) {
        if (same_string(value, words[i])) {
            *index = i;
            return true;
        }
    }
    for (unsigned i = 0; words[i]; i++)
        buffer_printf(&list, "%s%s", i ? ", " : "", words[i]);
    error_set(err, 0, true, "'%s' is not one of %s", value, buffer_string(&list));
    buffer_free(&list);
    return false;
}

char *session_path(const char *session_dir, const char *name)
{
    if (!session_dir)
        return string_copy(name);
    return string_printf("%s%s%s", session_dir, ends_with(session_dir, "/") ? "" : "/", name);
}
