#include "report/terminal/function_names.h"

#include "format/support/text.h"
#include "report/source/function_names.h"
#include "report/view/layout.h"

typedef ARRAY(const struct profile_function *) function_array;

static void find_functions(const struct report *report, const char *symbol, const char *image,
                           function_array *functions)
{
    struct table table = {0};
    struct layout layout;

    layout_init(&layout, report, &table, OWN_ONLY);

    const struct grouping *grouping = &layout.groups.grouping;

    for (enum side side = SIDE_CURRENT; side <= SIDE_BASE && grouping->sides[side]; side++) {
        const struct profile *profile = &grouping->sides[side]->profile;

        for (uint32_t row = 1; row < profile->functions.count; row++) {
            struct subject subject = {grouping->sides[side], .function = row};
            const char *label = field_value(FIELD_SYMBOL, &subject, grouping, &table.strings).text;

            if (same_string(label, symbol) &&
                (!image ||
                 same_string(field_value(FIELD_IMAGE, &subject, grouping, &table.strings).text,
                             image)))
                array_push(functions, &profile->functions.items[row]);
        }
    }
    layout_free(&layout);
    table_free(&table);
}

static void put_literal(struct buffer *out, const char *name)
{
    struct buffer valid = {0};

    text_put_utf8(&valid, name);
    for (const char *at = buffer_string(&valid); *at; at++)
        buffer_printf(out, "%s%c", strchr("^$.*+?|[(){\\", *at) ? "\\" : "", *at);
    buffer_free(&valid);
}

/* An overload is told by its parameters. All the nameless code of a diff's image is one row. */
static void put_alternative(struct buffer *out, const struct profile_function *function,
                            const char *symbol)
{
    const char *plain = profile_function_plain_name(function), *offset = strstr(plain, "+0x");
    struct buffer name = {0};

    if (function->unnamed && offset && !same_string(plain, symbol)) {
        buffer_put(&name, plain, (size_t)(offset - plain));
        put_literal(out, buffer_string(&name));
        buffer_put_string(out, "\\+0x.*");
    } else if (function->plain_name && function_put_full_name(function, &name) &&
               starts_with(function->name, buffer_string(&name))) {
        put_literal(out, buffer_string(&name));
    } else {
        put_literal(out, plain);
    }
    buffer_free(&name);
}

char *pattern_for_label(const struct report *report, const char *symbol, const char *image)
{
    function_array functions = {0};
    struct interner alternatives = {0};
    struct buffer one = {0}, all = {0};

    find_functions(report, symbol, image, &functions);
    if (!functions.count)
        put_literal(&all, symbol);
    array_each (function, &functions) {
        size_t known = alternatives.entries.count;

        one.size = 0;
        put_alternative(&one, *function, symbol);
        if (interner_add(&alternatives, buffer_bytes(&one)) > known)
            buffer_printf(&all, "%s%s", known ? "|" : "", buffer_string(&one));
    }

    char *pattern =
        string_printf(alternatives.entries.count > 1 ? "^(%s)$" : "^%s$", buffer_string(&all));

    array_free(&functions);
    interner_free(&alternatives);
    buffer_free(&one);
    buffer_free(&all);
    return pattern;
}

char *name_for_label(const struct report *report, const char *symbol, const char *image)
{
    function_array functions = {0};
    const struct profile_function *best = NULL;

    find_functions(report, symbol, image, &functions);
    array_each (function, &functions)
        if (!best || same_string((*function)->name, symbol))
            best = *function;
    array_free(&functions);
    return string_copy(best ? best->name : symbol);
}
