/* Making a filter from the words of the command line. */
#include "report/select/filter.h"

#include <ctype.h>

#include "format/support/options.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "report/select/regex.h"
#include "report/select/wait_kind.h"

static bool add_range(pattern_array *patterns, char *text, struct error *err)
{
    struct pattern *range = array_add(patterns);
    char *dash = *text ? strchr(text + 1, '-') : NULL;

    if (dash)
        *dash = '\0';
    if (!parse_number(text, &range->low, err) ||
        !parse_number(dash ? dash + 1 : text, &range->high, err))
        return false;
    return range->low <= range->high || fail_usage(err, "%s-%s runs backwards", text, dash + 1);
}

static bool add_regex(pattern_array *patterns, const char *text, struct error *err)
{
    struct name_regex *regex = name_regex_new(text, err);

    if (regex)
        array_add(patterns)->regex = regex;
    return regex;
}

static bool add_list(pattern_array *patterns, enum criterion criterion, const char *value,
                     struct error *err)
{
    bool numbers = criterion == MATCH_PID || criterion == MATCH_TID || criterion == MATCH_CPU;
    char *list = string_copy(value), *rest = list;
    bool ok = true;

    /* A name may hold commas itself. */
    if (!numbers && strchr(value, ','))
        array_add(patterns)->text = string_copy(value);
    for (char *item; ok && (item = strsep(&rest, numbers ? ", \n" : ","));) {
        if (numbers && *item)
            ok = add_range(patterns, item, err);
        else if (*item)
            array_add(patterns)->text = string_copy(item);
    }
    free(list);
    return ok && (patterns->count || fail_usage(err, "the list is empty"));
}

static void note_option(struct filter *filter, const char *option, const char *value)
{
    char *word = text_shell_word(value);

    array_push(&filter->words,
               string_printf("%s%s%s", option, ends_with(option, ":") ? "" : " ", word));
    free(word);
}

bool filter_add(struct filter *filter, enum criterion criterion, bool wanted, const char *option,
                const char *value, struct error *err)
{
    pattern_array *patterns = wanted ? &filter->wanted[criterion] : &filter->unwanted[criterion];

    if (!*value)
        return fail_usage(err, "the value is empty");
    note_option(filter, option, value);
    if (criterion == MATCH_STACK)
        return add_regex(patterns, value, err);
    if (criterion == MATCH_LABEL) {
        array_add(patterns)->text = string_copy(value);
        return true;
    }
    return add_list(patterns, criterion, value, err);
}

bool filter_add_focus_clause(struct filter *filter, const char *value, struct error *err)
{
    unsigned clause = 1;

    array_each (pattern, &filter->wanted[MATCH_STACK])
        clause += pattern->clause > 0;
    if (clause == MAX_FOCUS_CLAUSES)
        return fail_usage(err, "it can be given %d times at most", MAX_FOCUS_CLAUSES - 1);
    if (!filter_add(filter, MATCH_STACK, true, "--and-focus", value, err))
        return false;
    array_last(&filter->wanted[MATCH_STACK])->clause = clause;
    return true;
}

bool filter_add_wait_kinds(struct filter *filter, const char *value, struct error *err)
{
    char *list = string_copy(value), *rest = list;
    unsigned kinds = 0, kind = 0;
    bool ok = true;

    for (char *item; ok && (item = strsep(&rest, ", "));) {
        for (char *letter = item; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        ok = !*item || option_choice(item, wait_kind_names, &kind, err);
        kinds |= ok && *item ? 1U << kind : 0;
    }
    free(list);
    note_option(filter, "--wait-kind", value);
    filter->waits.kinds |= kinds;
    return ok && (kinds || fail_usage(err, "the list is empty"));
}

bool filter_add_field_test(struct filter *filter, const char *value, struct error *err)
{
    note_option(filter, "--field", value);
    return field_criteria_add(&filter->fields, value, err);
}

static void patterns_free(pattern_array *patterns)
{
    array_each (pattern, patterns) {
        name_regex_free(pattern->regex);
        free(pattern->text);
    }
    array_free(patterns);
}

void filter_free(struct filter *filter)
{
    for (size_t i = 0; i < MATCH_END; i++) {
        patterns_free(&filter->wanted[i]);
        patterns_free(&filter->unwanted[i]);
    }
    field_criteria_free(&filter->fields);
    string_array_free(&filter->words);
}
