#include "report/select/filter.h"

#include <ctype.h>
#include <fnmatch.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/select/stack.h"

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
    regex_t regex;
    int code = regcomp(&regex, text, REG_EXTENDED | REG_NOSUB);
    char reason[200];

    if (code == 0) {
        array_add(patterns)->regex = memory_copy(&regex, sizeof regex);
        return true;
    }
    regerror(code, &regex, reason, sizeof reason);
    return fail_usage(err, "'%s' is not a regular expression: %s", text, reason);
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

static void patterns_free(pattern_array *patterns)
{
    array_each (pattern, patterns) {
        if (pattern->regex)
            regfree(pattern->regex);
        free(pattern->regex);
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

bool name_matches(const char *pattern, const char *name)
{
    return same_string(pattern, name) || (strpbrk(pattern, "*?") && fnmatch(pattern, name, 0) == 0);
}

/* Whether `rest` is only template arguments and parameters, and names nothing inside them. */
static bool is_signature(const char *rest)
{
    size_t depth = 0;

    if (*rest != '<' && *rest != '(')
        return false;
    for (; *rest && (depth || *rest != ':'); rest++)
        if (*rest == '<' || *rest == '(')
            depth++;
        else if (depth && (*rest == '>' || *rest == ')'))
            depth--;
    return !*rest;
}

bool function_matches(const char *pattern, const struct profile_function *function)
{
    return name_matches(pattern, function->name) || same_string(pattern, function->linkage_name) ||
           (starts_with(function->name, pattern) && is_signature(function->name + strlen(pattern)));
}

/* A relative pattern matches the path's end, since the recording host's folders are not these. */
static bool path_matches(const char *pattern, const char *path)
{
    while (starts_with(pattern, "./") || starts_with(pattern, "../"))
        pattern = strchr(pattern, '/') + 1;
    for (const char *end = path; *end; end += strcspn(end, "/"), end += *end == '/')
        if (name_matches(pattern, end))
            return true;
    return false;
}

static bool cgroup_matches(const char *pattern, const char *path)
{
    static const char mount_point[] = "/sys/fs/cgroup";

    if (!*path)
        return false;
    if (starts_with(pattern, mount_point))
        pattern += strlen(mount_point);
    if (name_matches(pattern, path) || name_matches(pattern, path_base_name(path)))
        return true;
    pattern += strspn(pattern, "/");
    path += strspn(path, "/");

    size_t length = strlen(pattern) - ends_with(pattern, "/");

    return !length || (strncmp(pattern, path, length) == 0 && strchr("/", path[length]));
}

static bool label_matches(const char *pattern, const string_array *labels)
{
    array_each (label, labels)
        if (name_matches(pattern, *label) ||
            (starts_with(*label, pattern) && (*label)[strlen(pattern)] == '='))
            return true;
    return false;
}

/* Values of one key are alternatives, and every key must match. */
static bool labels_match(const pattern_array *patterns, const string_array *labels)
{
    array_each (pattern, patterns) {
        size_t key_length = strcspn(pattern->text, "=");
        bool matched = false;

        array_each (other, patterns)
            matched |= strcspn(other->text, "=") == key_length &&
                       strncmp(other->text, pattern->text, key_length) == 0 &&
                       label_matches(other->text, labels);
        if (!matched)
            return false;
    }
    return patterns->count;
}

static bool in_range(const struct pattern *range, uint64_t number)
{
    return number >= range->low && number <= range->high;
}

static bool pattern_matches_function(const struct pattern *pattern,
                                     const struct profile_function *function)
{
    return pattern->regex ? regexec(pattern->regex, function->name, 0, NULL, 0) == 0
                          : function_matches(pattern->text, function);
}

bool patterns_match_function(const pattern_array *patterns, const struct profile_function *function)
{
    array_each (pattern, patterns)
        if (pattern_matches_function(pattern, function))
            return true;
    return false;
}

/* Tries the frame's function, and those that it was inlined into. */
static bool frame_matches(const struct pattern *pattern, const struct profile *profile,
                          uint32_t frame)
{
    for (; frame; frame = profile->frames.items[frame].inlined_into)
        if (pattern_matches_function(pattern, frame_function(profile, frame)))
            return true;
    return false;
}

static bool pattern_matches(const struct pattern *pattern, enum criterion criterion,
                            const struct profile *profile, uint32_t row)
{
    const char *text = pattern->text;

    switch (criterion) {
    case MATCH_PID:
        return in_range(pattern, thread_process(profile, row)->pid);
    case MATCH_TID:
        return in_range(pattern, profile->threads.items[row].tid);
    case MATCH_COMM:
        return name_matches(text, profile->threads.items[row].name) ||
               name_matches(text, thread_process(profile, row)->name);
    case MATCH_CGROUP:
        return cgroup_matches(text, thread_cgroup(profile, row)->path);
    case MATCH_HOST:
        return name_matches(text, thread_recording(profile, row)->header.host);
    case MATCH_IMAGE:
        return name_matches(text, frame_image(profile, row)->name) ||
               path_matches(text, frame_image(profile, row)->path);
    case MATCH_FILE:
        return path_matches(text, frame_file(profile, row)->path);
    case MATCH_SYMBOL:
    case MATCH_STACK:
        return frame_matches(pattern, profile, row);
    default:
        return in_range(pattern, row);
    }
}

bool patterns_match(const pattern_array *patterns, enum criterion criterion,
                    const struct profile *profile, uint32_t row)
{
    if (criterion == MATCH_LABEL)
        return labels_match(patterns, &thread_recording(profile, row)->header.labels);
    array_each (pattern, patterns)
        if (pattern_matches(pattern, criterion, profile, row))
            return true;
    return false;
}

bool filter_passes(const struct filter *filter, enum criterion first, enum criterion last,
                   const struct profile *profile, uint32_t row)
{
    for (enum criterion criterion = first; criterion <= last; criterion++) {
        const pattern_array *wanted = &filter->wanted[criterion];

        if ((wanted->count && !patterns_match(wanted, criterion, profile, row)) ||
            patterns_match(&filter->unwanted[criterion], criterion, profile, row))
            return false;
    }
    return true;
}
