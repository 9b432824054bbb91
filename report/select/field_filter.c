#include "report/select/field_filter.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "format/support/text.h"

#define BEYOND_ALL_NUMBERS ((__int128)1 << 65)

/* Decimal or hexadecimal, and perhaps negative. Returns what follows it, or NULL. */
static const char *read_number(const char *text, __int128 *number)
{
    const char *digits = text + (*text == '-');
    char *end;

    errno = 0;
    *number = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    *number = *text == '-' ? -*number : *number;
    return isdigit((unsigned char)*digits) && !errno ? end : NULL;
}

static struct field_pattern pattern_of(const char *text)
{
    struct field_pattern pattern = {string_copy(text)};
    const char *end = read_number(text, &pattern.low);

    pattern.high = pattern.low;
    if (end && *end == '-')
        end = read_number(end + 1, &pattern.high);
    pattern.is_range = end && !*end && pattern.low <= pattern.high;
    return pattern;
}

static bool add_bound(struct field_test *test, const char *text, struct error *err)
{
    bool inclusive = text[1] == '=';
    const char *number = text + 1 + inclusive + strspn(text + 1 + inclusive, " ");
    struct field_pattern bound = pattern_of(number);
    bool ok = bound.is_range && bound.low == bound.high;

    if (*text == '<')
        bound =
            (struct field_pattern){bound.text, true, -BEYOND_ALL_NUMBERS, bound.low - !inclusive};
    else
        bound =
            (struct field_pattern){bound.text, true, bound.low + !inclusive, BEYOND_ALL_NUMBERS};
    array_push(&test->patterns, bound);
    return ok || fail_usage(err, "'%s' is not a number", number);
}

bool field_criteria_add(struct field_criteria *criteria, const char *text, struct error *err)
{
    size_t length = strcspn(text, " !=<>");
    const char *rest = text + length + strspn(text + length, " ");
    struct field_test *test = array_add(&criteria->tests);

    test->name = string_copy_n(text, length);
    test->negated = starts_with(rest, "!=");
    if (length && (*rest == '<' || *rest == '>'))
        return add_bound(test, rest, err);
    if (!length || (*rest != '=' && !test->negated))
        return fail_usage(err, "'%s' is not a test such as fd=1,2 or 'count>4096'", text);

    char *list = string_copy(rest + 1 + (rest[1] == '=')), *items = list;

    for (char *item; (item = strsep(&items, ","));)
        array_push(&test->patterns, pattern_of(item + strspn(item, " ")));
    free(list);
    return true;
}

void field_criteria_free(struct field_criteria *criteria)
{
    array_each (test, &criteria->tests) {
        array_each (pattern, &test->patterns)
            free(pattern->text);
        array_free(&test->patterns);
        free(test->name);
    }
    array_free(&criteria->tests);
}

/* The fields of waits are rows and flags, which mean nothing to a user. */
static const struct sample_field *find_field(const struct profile_event *event, const char *name)
{
    return event->off_cpu ? NULL : sample_field_named(&event->fields, name);
}

const struct sample_field *event_field_require(const struct profile_event *event, const char *name,
                                               struct error *err)
{
    const struct sample_field *found = find_field(event, name);
    struct buffer known = {0};

    if (found)
        return found;
    for (size_t i = 0; !event->off_cpu && i < event->fields.count; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", event->fields.items[i].name);
    error_set(err, 0, false, "the event %s has no field '%s'; it has %s", event->name, name,
              known.size ? buffer_string(&known) : "none");
    error_advise(err, "choose another with --event, or record it: " REC_NAME
                      " -e SUBSYSTEM:TRACEPOINT/field=NAME/");
    buffer_free(&known);
    return NULL;
}

bool field_criteria_check(const struct field_criteria *criteria, const struct profile_event *event,
                          struct error *err)
{
    const struct sample_field *field;

    array_each (test, &criteria->tests) {
        if (!(field = event_field_require(event, test->name, err)))
            return false;
        array_each (pattern, &test->patterns)
            if (field->type != VALUE_TEXT && !pattern->is_range)
                return fail_usage(err, "the field %s is a number, and '%s' is not", test->name,
                                  pattern->text);
    }
    if (!criteria->weight ||
        (same_string(criteria->weight, WEIGH_BY_EVENTS) && !event->counts_time))
        return true;
    field = event_field_require(event, criteria->weight, err);
    return field && (field->type != VALUE_TEXT ||
                     fail_usage(err, "the field %s is text, and weighs nothing", field->name));
}

struct field_value sample_value(const struct sample_fields *fields, const char *name)
{
    const struct sample_field *field = find_field(fields->event, name);
    const string_array *texts = &fields->tables->texts;
    struct field_value value = {field};

    if (field)
        value.number = sample_block_field(
            fields->block, (size_t)(field - fields->event->fields.items), fields->row);
    if (field && field->type == VALUE_TEXT)
        value.text = value.number - 1 < texts->count ? texts->items[value.number - 1] : "";
    return value;
}

static bool passes(const struct field_test *test, struct field_value value)
{
    if (!value.field)
        return false;

    __int128 number =
        value.field->type == VALUE_SIGNED ? (__int128)(int64_t)value.number : value.number;

    array_each (pattern, &test->patterns)
        if (value.text ? same_string(pattern->text, value.text) ||
                             fnmatch(pattern->text, value.text, FNM_NOESCAPE) == 0
                       : pattern->is_range && pattern->low <= number && number <= pattern->high)
            return !test->negated;
    return test->negated;
}

static uint64_t new_weight(const struct sample_fields *fields, const char *name, uint64_t weight)
{
    struct field_value recorded = sample_value(fields, or_empty(fields->event->weight_field));
    struct field_value wanted = sample_value(fields, name);
    uint64_t events = weight;

    if (recorded.field)
        events = weight && recorded.number ? MAX(weight / recorded.number, 1) : 1;
    if (!wanted.field)
        return same_string(name, WEIGH_BY_EVENTS) ? events : 0;
    return sample_field_weight(wanted.field, wanted.number, events);
}

void field_criteria_apply(const struct field_criteria *criteria, const struct profile *tables,
                          const struct profile_event *event, const struct sample_block *block)
{
    uint64_t *stacks = block->columns[COLUMN_STACK], *weights = block->columns[COLUMN_WEIGHT];

    for (size_t row = 0; row < block->count; row++) {
        struct sample_fields fields = {tables, event, block, row};

        array_each (test, &criteria->tests)
            if (stacks[row] && !passes(test, sample_value(&fields, test->name)))
                stacks[row] = 0;
        if (stacks[row] && criteria->weight)
            weights[row] = new_weight(&fields, criteria->weight, weights[row]);
    }
}
