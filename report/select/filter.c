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

static bool parse_zone(const char *text, long *offset_s)
{
    struct tm parts = {0};
    const char *end = strcasecmp(text, "Z") == 0 ? "" : strptime(text, "%z", &parts);

    *offset_s = parts.tm_gmtoff;
    return end && !*end;
}

static bool parse_rfc_3339(const char *text, uint64_t *ns)
{
    struct tm parts = {0};
    const char *at = strptime(text, "%Y-%m-%d", &parts);
    uint64_t fraction_ns = 0;
    long offset_s;

    if (!at || !*at || !strchr("Tt ", *at))
        return false;
    at = strptime(at + 1, "%H:%M:%S", &parts);
    if (at && *at == '.')
        for (uint64_t digit_ns = NS_PER_S / 10; isdigit((unsigned char)*++at); digit_ns /= 10)
            fraction_ns += (uint64_t)(*at - '0') * digit_ns;
    if (!at || !parse_zone(at, &offset_s))
        return false;

    time_t seconds = timegm(&parts) - offset_s;

    /* Whatever lies outside these years is before or after every recording. */
    *ns = (uint64_t)MIN(MAX(seconds, 0), INT64_MAX / (int64_t)NS_PER_S) * NS_PER_S + fraction_ns;
    return true;
}

static bool parse_bound(const char *text, struct time_bound *bound, struct error *err)
{
    if (!*text)
        bound->kind = TIME_OPEN;
    else if (parse_rfc_3339(text, &bound->ns))
        bound->kind = TIME_SINCE_EPOCH;
    else if (parse_duration(text, &bound->ns, err))
        bound->kind = TIME_SINCE_START;
    else
        return fail_usage(err, "'%s' is not a time such as 1.5s or 2024-05-01T12:00:00Z", text);
    return true;
}

bool filter_set_time(struct filter *filter, const char *value, struct error *err)
{
    const char *comma = strchr(value, ',');

    if (!comma)
        return fail_usage(err, "'%s' is not FROM,TO, such as '2s,3.5s', '2s,' or ',500ms'", value);

    char *from = string_copy_n(value, (size_t)(comma - value));
    bool ok = parse_bound(from, &filter->from, err) && parse_bound(comma + 1, &filter->to, err);

    free(from);
    note_option(filter, "--time", value);
    if (ok && filter->to.kind != TIME_OPEN && filter->from.kind == filter->to.kind &&
        filter->from.ns >= filter->to.ns)
        return fail_usage(err, "'%s' does not end after it starts", value);
    return ok;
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
    string_array_free(&filter->words);
}
