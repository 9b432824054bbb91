#include "report/select/regex.h"

#include <ctype.h>
#include <regex.h>

#include "format/support/text.h"

/* The C library writes each counted repetition out, and nested ones multiply. */
enum { MAX_REPETITIONS = 1024 };

struct name_regex {
    regex_t compiled;
    bool has_bracket;
};

static size_t set_length(const char *set)
{
    const char *at = set + 1 + (set[1] == '^');

    for (at += *at == ']'; *at && *at != ']'; at++)
        if (*at == '[' && at[1] && strchr(":.=", at[1]))
            at = strchr(at + 2, ']') ?: at;
    return (size_t)(at - set) + (*at != '\0');
}

static double repetitions_of(const char *bound)
{
    char *end;
    double least = strtod(bound + 1, &end);

    return MAX(*end == ',' && isdigit((unsigned char)end[1]) ? strtod(end + 1, NULL) : least, 1);
}

/* Appends it in a form that can stand in brackets. */
static bool check_and_copy(const char *pattern, struct buffer *out, struct error *err)
{
    double repetitions = 1;
    size_t depth = 0;

    for (size_t length; *pattern; pattern += length) {
        length = *pattern == '[' ? set_length(pattern) : 1U + (*pattern == '\\' && pattern[1]);
        if (*pattern == '\\' && pattern[1] >= '1' && pattern[1] <= '9')
            return fail_usage(err, "a back-reference such as %.2s could take for ever to match",
                              pattern) ||
                   fail_advice(err, "spell out the names, with | between them.");
        if (*pattern == '{' && (repetitions *= repetitions_of(pattern)) > MAX_REPETITIONS)
            return fail_usage(err, "its counts in braces multiply to more than %d",
                              MAX_REPETITIONS) ||
                   fail_advice(err, "use * or + instead.");
        if (*pattern == ')' && !depth)
            buffer_put_u8(out, '\\');
        depth += (size_t)(*pattern == '(') - (size_t)(*pattern == ')' && depth);
        buffer_put(out, pattern, length);
    }
    return true;
}

static bool compile(regex_t *compiled, const char *text, const char *pattern, struct error *err)
{
    int code = regcomp(compiled, text, REG_EXTENDED | REG_NOSUB);
    char reason[200];

    if (!code)
        return true;
    regerror(code, compiled, reason, sizeof reason);
    return fail_usage(err, "'%s' is not a regular expression: %s", pattern, reason);
}

struct name_regex *name_regex_new(const char *pattern, struct error *err)
{
    struct name_regex *regex = NEW(struct name_regex);
    struct buffer anchored = {0};

    /* Unanchored, the C library would start again at each character. */
    buffer_put_string(&anchored, "^.*(");

    bool ok =
        check_and_copy(pattern, &anchored, err) && compile(&regex->compiled, pattern, pattern, err);

    if (ok) {
        regfree(&regex->compiled);
        buffer_put_u8(&anchored, ')');
        ok = compile(&regex->compiled, buffer_string(&anchored), pattern, err);
    }
    buffer_free(&anchored);
    regex->has_bracket = strstr(pattern, "\\(") || strstr(pattern, "[(]");
    if (ok)
        return regex;
    free(regex);
    return NULL;
}

void name_regex_free(struct name_regex *regex)
{
    if (regex)
        regfree(&regex->compiled);
    free(regex);
}

bool name_regex_matches(const struct name_regex *regex, const char *text)
{
    struct buffer valid = {0};

    text_put_utf8(&valid, text);

    bool matches = regexec(&regex->compiled, buffer_string(&valid), 0, NULL, 0) == 0;

    buffer_free(&valid);
    return matches;
}

bool name_regex_has_bracket(const struct name_regex *regex)
{
    return regex->has_bracket;
}
