#include "report/writer/page/origin.h"

#include <inttypes.h>

#include "format/support/text.h"
#include "format/support/units.h"
#include "report/writer/quote.h"

bool page_asks_for_source(const struct report *report)
{
    return given_has(&report->options->given, "source") ||
           given_has(&report->options->given, "annotate");
}

static bool filters_code(const struct filter *filter)
{
    return filter->programs_only || filter_uses(filter, MATCH_IMAGE) ||
           filter_uses(filter, MATCH_SYMBOL) || filter_uses(filter, MATCH_FILE);
}

/* Other samples would pass such a filter, and a scaled base is there only as it was folded. */
bool page_folds_interpreter(const struct report *report)
{
    return !filters_code(&report->selection->filter) &&
           !(report->diff && report->diff->before->filter.as_base);
}

/* Shell words as text that can be copied. A byte that cannot be shown stands in $'...'. */
static json_t *words_json(const char *words)
{
    struct buffer text = {0}, shown = {0};

    for (size_t length; *words; words += length) {
        char character[8] = {0};
        uint32_t code_point;

        length = utf8_decode(words, &code_point) ?: 1;
        memcpy(character, words, length);
        shown.size = 0;
        text_put_printable(&shown, character);
        if (shown.size == length)
            buffer_put(&text, words, length);
        for (size_t i = 0; shown.size != length && i < length; i++)
            buffer_printf(&text, "'$'\\x%02x''", (uint8_t)words[i]);
    }

    json_t *string = json_text(buffer_string(&text));

    buffer_free(&text);
    buffer_free(&shown);
    return string;
}

/* `option` or `value` may be NULL. */
static json_t *option_json(const char *option, const char *value)
{
    struct buffer words = {0};

    if (option)
        buffer_printf(&words, "--%s%s", option, value ? " " : "");
    else if (value[0] == '-' && value[1])
        buffer_put_string(&words, "./");
    if (value)
        text_put_shell_word(&words, value);

    json_t *string = words_json(buffer_string(&words));

    buffer_free(&words);
    return string;
}

/* The option that one of a filter's words stands for: "pid" for "--pid 7", and for "tgid:7". */
static char *option_of(const char *word)
{
    word += strspn(word, "-");
    return starts_with(word, "tgid:") ? string_copy("pid")
                                      : string_copy_n(word, strcspn(word, " :"));
}

static void add_filter(json_t *filters, const char *option, json_t *words)
{
    json_push(filters, json_pack("{ss so}", "option", option, "words", words));
}

/* A filter has words for OProfile's specifications too, but none for its plain flags. */
static void add_filters(json_t *filters, const struct report *report)
{
    struct interner with_words = {0};

    array_each (word, &report->selection->filter.words) {
        char *option = option_of(*word);

        add_filter(filters, option, words_json(*word));
        interner_add(&with_words, string_bytes(option));
        free(option);
    }
    interner_add(&with_words, string_bytes("event"));
    interner_add(&with_words, string_bytes("global-percent"));
    array_each (given, &report->options->given.options)
        if (given->role == GIVEN_FILTER && !interner_find(&with_words, string_bytes(given->name)))
            add_filter(filters, given->name, option_json(given->name, given->value));
    interner_free(&with_words);
}

static void put_date(struct buffer *out, struct time_bound bound)
{
    struct short_text date = format_utc(bound.ns);

    if (bound.kind == TIME_SINCE_EPOCH)
        buffer_printf(out, "%.*s.%09" PRIu64 "Z", (int)strcspn(date.text, "Z"), date.text,
                      bound.ns % NS_PER_S);
}

/* "yesterday" would be another day tomorrow. */
static json_t *base_time_json(const struct filter *base, const char *typed)
{
    struct buffer dates = {0};

    if (base->from.kind == TIME_SINCE_START || base->to.kind == TIME_SINCE_START)
        return option_json("base-time", typed);
    put_date(&dates, base->from);
    buffer_put_u8(&dates, ',');
    put_date(&dates, base->to);

    json_t *words = option_json("base-time", buffer_string(&dates));

    buffer_free(&dates);
    return words;
}

/* A folder may get a newer profile, so files go by the names that were found. */
static void add_inputs(json_t *inputs, const struct report *report)
{
    const struct given *given = &report->options->given;
    bool is_history = report->selection->sources->is_history;
    const struct diff *diff = report->diff;
    bool names_base = diff && !diff->before->filter.as_base && !diff->before->sources->is_history;

    array_each (option, &given->options) {
        bool is_own = same_string(option->name, "by-share") ||
                      (names_base && same_string(option->name, "diff"));

        if (diff && same_string(option->name, "base-time"))
            json_push(inputs, base_time_json(&diff->before->filter, option->value));
        else if ((option->role == GIVEN_DIFF && !is_own) ||
                 (option->role == GIVEN_OTHER && is_history))
            json_push(inputs, option_json(option->name, option->value));
    }
    if (diff && given_has(&report->options->given, "fail-above") &&
        !given_has(&report->options->given, "noise"))
        json_push(inputs, json_sprintf("--noise %g", diff->options.noise_percent));
    if (names_base)
        json_push(inputs, option_json("diff", diff->before->paths->items[0]));
    array_each (path, is_history ? &given->operands : report->selection->paths)
        json_push(inputs, option_json(NULL, *path));
}

json_t *page_origin(const struct report *report)
{
    const struct selection *selection = report->selection;
    const struct filter *filter = &selection->filter;
    json_t *origin = allocated(
        json_pack("{ss sb sb sb sb sb sb}", "tool", RPT_NAME, "namesEvent",
                  selection->profile.events.count > 2 || filter->event, "hidesKernel",
                  filter->hide_kernel, "showsKernel", report->options->show_kernel, "filtersCode",
                  filters_code(filter), "foldsInterpreter", page_folds_interpreter(report),
                  "asksForSource", page_asks_for_source(report)));

    add_filters(json_put(origin, "filters", json_array()), report);
    add_inputs(json_put(origin, "inputs", json_array()), report);
    return origin;
}
