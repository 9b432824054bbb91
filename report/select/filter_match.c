/* Matching a filter's patterns against the rows of a profile. */
#include <fnmatch.h>

#include "format/support/text.h"
#include "report/select/filter.h"
#include "report/select/regex.h"
#include "report/source/function_names.h"
#include "report/source/lookup.h"

/* Equal, or matching as a shell pattern if `pattern` holds * or ?. */
static bool name_matches(const char *pattern, const char *name)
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

/* A pattern without a bracket never sees parameters, or "string" would match half of C++. */
static bool full_name_matches(const struct pattern *pattern,
                              const struct profile_function *function)
{
    struct buffer full = {0};
    bool matches = function_put_full_name(function, &full) &&
                   (pattern->regex ? name_regex_matches(pattern->regex, buffer_string(&full))
                                   : name_matches(pattern->text, buffer_string(&full)));

    buffer_free(&full);
    return matches;
}

bool function_matches(const char *pattern, const struct profile_function *function)
{
    const char *name = profile_function_plain_name(function);

    return name_matches(pattern, name) || same_string(pattern, function->linkage_name) ||
           (starts_with(name, pattern) && is_signature(name + strlen(pattern))) ||
           (strchr(pattern, '(') &&
            (function_has_long_name(function, pattern) ||
             full_name_matches(&(struct pattern){.text = (char *)pattern}, function)));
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
    if (!pattern->regex)
        return function_matches(pattern->text, function);
    return name_regex_matches(pattern->regex, profile_function_plain_name(function)) ||
           (name_regex_has_bracket(pattern->regex) && full_name_matches(pattern, function));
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
