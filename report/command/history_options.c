#include "report/command/history_options.h"

#include "format/support/text.h"
#include "report/history/time_window.h"

static bool parse_now(const char *value, struct time_window *window, struct error *err)
{
    uint64_t now_epoch_ns = clock_ns(CLOCK_REALTIME);

    return time_window_parse(value, now_epoch_ns, now_epoch_ns, window, err);
}

bool history_set_time(struct history_options *options, struct filter *filter, const char *value,
                      struct error *err)
{
    struct time_window window;

    if (!parse_now(value, &window, err))
        return false;

    char *word = text_shell_word(value);

    options->time = value;
    filter->from = window.from;
    filter->to = window.to;
    array_push(&filter->words, string_printf("--time %s", word));
    free(word);
    return true;
}

static bool set_base_time(void *field, const char *value, struct error *err)
{
    struct time_window window;

    *(const char **)field = value;
    return parse_now(value, &window, err);
}

static bool want_base_hosts(void *filter, const char *value, struct error *err)
{
    return filter_add(filter, MATCH_HOST, true, "--host", value, err);
}

static bool want_base_label(void *filter, const char *value, struct error *err)
{
    return filter_add(filter, MATCH_LABEL, true, "--label", value, err);
}

#define AT(member) offsetof(struct history_options, member)

static const struct option_row rows[] = {
    {"base-time", 0, "FROM,TO", set_base_time, AT(base_time),
     "show the change against another window, scaled to the same length"},
    {"base-host", 0, "LIST", want_base_hosts, AT(base),
     "the same against these hosts; '*' is all but those of --host"},
    {"base-label", 0, "KEY=VALUE", want_base_label, AT(base),
     "the same against the recordings with this label"},

    {.help = "A fleet's store:"},
    {"store", 0, "URL", option_string, AT(store),
     "ask ClickHouse instead of files, as in http://HOST:8123/DATABASE"},
    {"store-timeout", 0, "TIME", option_duration, AT(timeout_ns),
     "give up on a query after this long (default: 2m)"},
};

const struct option_group history_option_group = {rows, COUNT_OF(rows)};
