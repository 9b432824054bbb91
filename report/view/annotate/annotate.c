/* Source, and instructions, with the samples of each line. */
#include "format/support/text.h"
#include "format/support/units.h"
#include "report/view/annotate/disassemble.h"
#include "report/view/annotate/listing.h"

enum { FUNCTIONS_ON_A_TERMINAL = 3, MAX_SUGGESTIONS = 8, MAX_TYPING_ERRORS = 2 };

static bool is_similar(const char *typed, const char *name)
{
    return strcasestr(name, typed) || (strlen(name) <= strlen(typed) + MAX_TYPING_ERRORS &&
                                       text_distance(typed, name) <= MAX_TYPING_ERRORS);
}

static bool fail_no_function(const struct report *report, struct error *err)
{
    const struct profile_function *functions = report->selection->profile.functions.items;
    const char *symbol = report->options->symbol;
    struct view_options options = {0};
    annotated_array all = {0};
    struct buffer list = {0};
    bool any_similar = false;
    size_t listed = 0;

    annotated_find(&(struct report){&options, report->selection}, &all);
    array_each (annotated, &all)
        any_similar |= is_similar(symbol, functions[annotated->function].name);
    array_each (annotated, &all) {
        const char *name = functions[annotated->function].name;

        if ((!any_similar || is_similar(symbol, name)) && listed < MAX_SUGGESTIONS)
            buffer_printf(&list, "%s%s", listed++ ? ", " : "", name);
    }
    error_set(err, 0, false, "no function named '%s' has samples", symbol);
    if (listed)
        error_advise(err, "%s: %s", any_similar ? "these are similar" : "the hottest are",
                     buffer_string(&list));
    annotated_free(&all);
    buffer_free(&list);
    return false;
}

static size_t count_to_show(const struct report *report, const annotated_array *functions,
                            struct table *table)
{
    const struct view_options *options = report->options;
    size_t count =
        first_index_where(index, functions->count,
                          selection_percent(report->selection, functions->items[index].whole.own) <
                              options->threshold_percent);

    if (options->top)
        return MIN(count, options->top);
    if (!options->terminal.height || options->has_threshold || count <= FUNCTIONS_ON_A_TERMINAL)
        return count;
    count -= FUNCTIONS_ON_A_TERMINAL;
    table->footer = string_printf("%s more function%s; name one, or give --top N.",
                                  format_count(count).text, plural(count));
    return FUNCTIONS_ON_A_TERMINAL;
}

static bool tabulate(const struct report *report, struct table *table, struct error *err)
{
    annotated_array functions = {0};
    struct listing listing;

    if (report->options->assembly && !disassembler_check(err))
        return false;
    annotated_find(report, &functions);
    if (report->options->symbol && !functions.count)
        return fail_no_function(report, err);
    listing_init(&listing, report, table);
    for (size_t i = 0, count = count_to_show(report, &functions, table); i < count; i++)
        (report->options->assembly ? listing_add_assembly
                                   : listing_add_source)(&listing, &functions.items[i]);
    listing_finish(&listing);
    annotated_free(&functions);
    return true;
}

const struct view annotate_view = {"annotate", BY_STACK, .tabulate = tabulate};
