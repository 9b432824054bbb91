#include "record/events/spec.h"

#include <ctype.h>
#include <errno.h>

#include "format/support/text.h"

#define MODIFIERS "ukhpPGHID"
#define OPERF_FORM "NAME:COUNT[:UNITMASK[:KERNEL[:USER]]]"
#define OCOUNT_FORM "NAME[:UNITMASK[:KERNEL[:USER]]]"

bool event_number_parse(const char *text, uint64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoull(text, &end, starts_with(text, "0x") || starts_with(text, "0X") ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

/* A uprobe's path has slashes of its own. Gives the place of the colon after it, or 0. */
static size_t uprobe_path_end(const char *text)
{
    size_t start = strlen(UPROBE_PREFIX);

    if (!starts_with(text, UPROBE_PREFIX))
        return 0;
    return start + strcspn(text + start, ":");
}

/* Up to the next comma or closing brace that is not between slashes. */
static size_t event_length(const char *text)
{
    size_t length = uprobe_path_end(text);

    for (bool in_terms = false; text[length] && (in_terms || !strchr(",}", text[length])); length++)
        in_terms ^= text[length] == '/';
    return length;
}

/* Gives the modifiers after a group's closing brace to each of its members. */
static const char *end_group(const char *after_brace, string_array *texts, size_t first)
{
    int length = (int)event_length(after_brace);

    for (size_t i = first; i < texts->count; i++) {
        char *member = texts->items[i];

        texts->items[i] = string_printf("%s%.*s", member, length, after_brace);
        free(member);
    }
    return after_brace + length;
}

bool event_list_split(const char *list, string_array *texts, struct error *err)
{
    bool in_group = false;
    size_t group_start = 0;

    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        if (*at == '{' && !in_group) {
            in_group = true;
            group_start = texts->count;
            at++;
        }

        size_t length = event_length(at);

        if (!length)
            return fail_usage(err, "an event is missing in '%s'", list);
        array_push(texts, string_copy_n(at, length));
        at += length;
        if (*at == '}' && in_group) {
            in_group = false;
            at = end_group(at + 1, texts, group_start);
        }
        if (*at != ',')
            return (!*at && !in_group) || fail_usage(err, "the braces do not pair in '%s'", list);
    }
}

static bool is_number(const char *word)
{
    return isdigit((unsigned char)*word);
}

static bool only_modifiers(const char *word)
{
    return *word && !word[strspn(word, MODIFIERS)];
}

static void add_modifiers(struct event_spec *spec, const char *letters)
{
    char *all = string_printf("%s%s", spec->modifiers, letters);

    free(spec->modifiers);
    spec->modifiers = all;
}

static bool parse_rate(const char *what, const char *text, uint64_t *rate, struct error *err)
{
    return (event_number_parse(text, rate) && *rate && *rate <= INT64_MAX) ||
           fail_usage(err, "%s must be a number above 0, not '%s'", what, text);
}

static bool take_term(struct event_spec *spec, const char *term, struct error *err)
{
    const char *value = term + strcspn(term, "=") + 1;

    if (starts_with(term, "period="))
        return parse_rate("period", value, &spec->period, err);
    if (starts_with(term, "freq="))
        return parse_rate("freq", value, &spec->frequency_hz, err);
    if (starts_with(term, "name=") && *value) {
        free(spec->label);
        spec->label = string_copy(value);
    } else if (*term) {
        array_push(&spec->terms, string_copy(term));
    }
    return true;
}

/* `text` is what follows the first slash. */
static bool parse_terms(char *text, struct event_spec *spec, struct error *err)
{
    char *terms = strsep(&text, "/");

    if (!text)
        return fail_usage(err, "the closing / is missing");
    for (const char *term; (term = strsep(&terms, ","));)
        if (!take_term(spec, term, err))
            return false;
    for (const char *letters; (letters = strsep(&text, ":"));) {
        if (*letters && !only_modifiers(letters))
            return fail_usage(err, "'%s' is not among the modifiers " MODIFIERS, letters);
        add_modifiers(spec, letters);
    }
    return true;
}

static bool parse_mode_flag(const char *word, bool *flag, struct error *err)
{
    *flag = same_string(word, "1");
    return *flag || same_string(word, "0") ||
           fail_usage(err, "KERNEL and USER must be 0 or 1, not '%s'", word);
}

static bool parse_oprofile(char **fields, size_t count, bool counting, struct event_spec *spec,
                           struct error *err)
{
    bool kernel = true, user = true;
    uint64_t mask;

    if (!counting) {
        if (!parse_rate("COUNT", fields[0], &spec->period, err))
            return false;
        fields++;
        count--;
    }
    if (count > 3)
        return fail_usage(err, "it has too many fields");
    if ((count > 1 && !parse_mode_flag(fields[1], &kernel, err)) ||
        (count > 2 && !parse_mode_flag(fields[2], &user, err)))
        return false;
    if (!kernel && !user)
        return fail_usage(err, "with KERNEL and USER both 0 nothing would count");

    bool has_mask = count && !(event_number_parse(fields[0], &mask) && !mask);

    if (has_mask)
        array_push(&spec->words, string_copy(fields[0]));
    if (kernel != user)
        add_modifiers(spec, kernel ? "k" : "u");
    free(spec->label);
    spec->label =
        string_printf("%s%s%s%s%s", spec->name, has_mask ? ":" : "", has_mask ? fields[0] : "",
                      *spec->modifiers ? ":" : "", spec->modifiers);
    return true;
}

/* `text` is what follows the name's colon. */
static bool parse_fields(char *text, bool counting, struct event_spec *spec, struct error *err)
{
    string_array fields = {0};
    bool ok = true;

    for (char *field; ok && (field = strsep(&text, ":"));) {
        if (!*field)
            ok = fail_usage(err, "nothing follows a colon");
        else if (only_modifiers(field))
            add_modifiers(spec, field);
        else
            array_push(&fields, field);
    }
    if (ok && fields.count &&
        (is_number(fields.items[0]) || (counting && is_number(*array_last(&fields))))) {
        ok = parse_oprofile(fields.items, fields.count, counting, spec, err) ||
             fail_advice(err, "the form is %s.", counting ? OCOUNT_FORM : OPERF_FORM);
    } else {
        array_each (field, &fields)
            array_push(&spec->words, string_copy(*field));
    }
    array_free(&fields);
    return ok;
}

static bool parse_uprobe(const char *text, struct event_spec *spec, struct error *err)
{
    char *copy = string_copy(text), *terms = copy + strlen(UPROBE_PREFIX);
    const char *binary = strsep(&terms, ":"), *function = or_empty(strsep(&terms, "/"));

    *spec = (struct event_spec){string_copy(UPROBE_PREFIX), .label = string_copy(text),
                                .modifiers = string_copy("")};
    array_push(&spec->words, string_copy(binary));
    array_push(&spec->words, string_copy(function));

    bool ok = ((*binary && *function) || fail_usage(err, "the form is " UPROBE_FORM) ||
               fail_advice(err, "for example, " UPROBE_PREFIX "libc:malloc/weight=arg1/")) &&
              (!terms || parse_terms(terms, spec, err));

    free(copy);
    return ok;
}

bool event_spec_parse(const char *text, bool counting, struct event_spec *spec, struct error *err)
{
    if (uprobe_path_end(text))
        return parse_uprobe(text, spec, err);

    char *copy = string_copy(text), *terms = copy, *head = strsep(&terms, "/");
    char *table_end = strstr(head, "::"); /* as in libpfm4's skl::CPU_CLK_UNHALTED */
    char *fields = table_end ? table_end + 2 : head;

    strsep(&fields, ":");
    spec->name = string_copy(head);
    spec->label = string_copy(text);
    spec->modifiers = string_copy("");
    spec->has_slashes = terms != NULL;

    bool ok = (*head || fail_usage(err, "the name is missing")) &&
              (!fields || parse_fields(fields, counting, spec, err)) &&
              (!terms || parse_terms(terms, spec, err));

    free(copy);
    return ok;
}

void event_spec_free(struct event_spec *spec)
{
    free(spec->name);
    string_array_free(&spec->words);
    string_array_free(&spec->terms);
    free(spec->modifiers);
    free(spec->label);
}

void event_spec_apply_modifiers(const struct event_spec *spec, struct event *event)
{
    const char *letters = spec->modifiers;
    struct perf_event_attr *attr = &event->attr;

    if (strpbrk(letters, "ukh")) {
        event->modes_chosen = true;
        attr->exclude_user = !strchr(letters, 'u');
        attr->exclude_kernel = !strchr(letters, 'k');
        attr->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    attr->exclude_idle = strchr(letters, 'I') != NULL;
    attr->pinned = strchr(letters, 'D') != NULL;
    for (; *letters; letters++)
        if (*letters == 'p' && attr->precise_ip < MAX_PRECISION)
            attr->precise_ip++;
}
