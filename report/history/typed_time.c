#include "report/history/typed_time.h"

#include <ctype.h>
#include <stdio.h>

#include "format/support/text.h"
#include "format/support/units.h"

#define DIGITS "0123456789"

static void skip_spaces(const char **at)
{
    *at += strspn(*at, " \t\r\n");
}

static bool take(const char **at, const char *any_of)
{
    bool found = **at && strchr(any_of, **at);

    *at += found;
    return found;
}

static bool take_word(const char **at, const char *word)
{
    size_t length = strlen(word);
    bool found = strncasecmp(*at, word, length) == 0 && !isalpha((unsigned char)(*at)[length]);

    *at += found ? length : 0;
    return found;
}

static bool take_number(const char **at, size_t fewest, size_t most, int *number)
{
    size_t length = MIN(strspn(*at, DIGITS), most);

    if (length < fewest)
        return false;
    for (*number = 0; length; length--)
        *number = *number * 10 + *(*at)++ - '0';
    return true;
}

/* Returns 0 if there is none. */
static uint64_t take_unit_s(const char **at)
{
    static const struct {
        const char *words[5];
        uint64_t seconds;
    } units[] = {
        {{"s", "sec", "secs", "second", "seconds"}, 1},
        {{"m", "min", "mins", "minute", "minutes"}, 60},
        {{"h", "hr", "hrs", "hour", "hours"}, 3600},
        {{"d", "day", "days"}, 86400},
        {{"w", "week", "weeks"}, 604800},
    };

    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t k = 0; k < COUNT_OF(units[i].words) && units[i].words[k]; k++)
            if (take_word(at, units[i].words[k]))
                return units[i].seconds;
    return 0;
}

/* "15m", "1h30m" or "2 hours". */
static bool take_length(const char **at, uint64_t *ns)
{
    const char *start = *at;
    struct error ignored;

    for (*ns = 0; isdigit((unsigned char)**at); skip_spaces(at)) {
        char *number = string_copy_n(*at, strspn(*at, DIGITS "."));
        uint64_t part_ns;
        bool ok = parse_duration(number, &part_ns, &ignored);

        *at += strlen(number);
        free(number);
        skip_spaces(at);

        uint64_t unit_s = take_unit_s(at);

        if (!ok || !unit_s || part_ns > (INT64_MAX - *ns) / unit_s)
            return false;
        *ns += part_ns * unit_s;
    }
    return *at != start;
}

static bool parse_relative(const char *text, struct typed_time *time)
{
    const char *at = text;
    bool from_now = take_word(&at, "now");
    struct error ignored;

    time->kind = *at == '+' ? TYPED_LATER : TYPED_AGO;
    if (from_now && !*at)
        return true;
    if (take(&at, "@")) {
        time->kind = TYPED_SINCE_EPOCH;
        return !at[strspn(at, DIGITS ".")] && parse_duration(at, &time->ns, &ignored);
    }
    if (take(&at, from_now ? "-" : "-+"))
        return parse_duration(at, &time->ns, &ignored) || (take_length(&at, &time->ns) && !*at);
    if (from_now)
        return false;
    if (parse_duration(at, &time->ns, &ignored)) {
        time->kind = TYPED_SINCE_START;
        return true;
    }
    if (!take_length(&at, &time->ns))
        return false;
    time->kind = take_word(&at, "ago") ? TYPED_AGO : TYPED_SINCE_START;
    return !*at;
}

/* "2024-05-01", "2024/5/1", or "20240501" as in the name of a dated file. */
static bool take_date(const char **at, struct tm *parts)
{
    const char *next = *at;
    bool packed = strspn(next, DIGITS) == 8;
    size_t fewest = packed ? 2 : 1;

    if (!take_number(&next, 4, 4, &parts->tm_year) || !(packed || take(&next, "-/")) ||
        !take_number(&next, fewest, 2, &parts->tm_mon) || !(packed || take(&next, "-/")) ||
        !take_number(&next, fewest, 2, &parts->tm_mday))
        return false;
    parts->tm_year -= 1900;
    parts->tm_mon--;
    *at = next;
    return true;
}

static bool take_day_of_week(const char **at, struct tm *parts)
{
    static const char *const names[] = {"sunday",   "monday", "tuesday", "wednesday",
                                        "thursday", "friday", "saturday"};

    for (parts->tm_wday = 0; parts->tm_wday < (int)COUNT_OF(names); parts->tm_wday++) {
        const char *name = names[parts->tm_wday];

        if (take_word(at, name) || take_word(at, (char[]){name[0], name[1], name[2], 0}))
            return true;
    }
    return false;
}

static void take_day(const char **at, struct typed_time *time)
{
    if (take_word(at, "today"))
        time->day = DAY_TODAY;
    else if (take_word(at, "yesterday"))
        time->day = DAY_YESTERDAY;
    else if (take_day_of_week(at, &time->parts))
        time->day = DAY_OF_WEEK;
    skip_spaces(at);
    /* systemd writes the day of the week before a date. */
    if ((time->day == DAY_MISSING || time->day == DAY_OF_WEEK) && take_date(at, &time->parts)) {
        time->day = DAY_DATE;
        take(at, "Tt_");
    }
}

/* "3:05", "03:05:10.5", "3pm", or "030510" after a date. */
static bool take_clock(const char **at, struct typed_time *time, bool *has_seconds)
{
    struct tm *parts = &time->parts;
    bool packed = time->day == DAY_DATE && strspn(*at, DIGITS) == 6;

    take_number(at, 1, 2, &parts->tm_hour);

    bool has_minutes = packed || take(at, ":");

    if (has_minutes && !take_number(at, 2, 2, &parts->tm_min))
        return false;
    *has_seconds = packed || take(at, ":");
    if (*has_seconds && !take_number(at, 1, 2, &parts->tm_sec))
        return false;
    if (*has_seconds && take(at, "."))
        for (uint64_t digit_ns = NS_PER_S / 10; isdigit((unsigned char)**at); digit_ns /= 10)
            time->ns += (uint64_t)(*(*at)++ - '0') * digit_ns;

    const char *next = *at;

    skip_spaces(&next);

    bool afternoon = take_word(&next, "pm");

    if (!afternoon && !take_word(&next, "am"))
        return has_minutes;
    *at = next;
    if (parts->tm_hour < 1 || parts->tm_hour > 12)
        return false;
    parts->tm_hour = parts->tm_hour % 12 + (afternoon ? 12 : 0);
    return true;
}

static bool parse_zone(const char *at, struct typed_time *time)
{
    int hours, minutes = 0;

    if (!*at)
        return true;
    if (take_word(&at, "z") || take_word(&at, "utc") || take_word(&at, "gmt") || *at == '+' ||
        *at == '-') {
        long sign = *at == '-' ? -1 : 1;

        time->zone = ZONE_OFFSET;
        if (!take(&at, "+-"))
            return !*at;
        if (!take_number(&at, 1, 2, &hours) ||
            ((take(&at, ":") || *at) && !take_number(&at, 2, 2, &minutes)))
            return false;
        time->offset_s = sign * (hours * 3600L + minutes * 60L);
        return !*at && hours < 24 && minutes < 60;
    }
    time->zone = ZONE_NAME;
    for (const char *letter = at; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("/_+-", *letter))
            return false;
    return isalpha((unsigned char)*at) && snprintf(time->zone_name, sizeof time->zone_name, "%s",
                                                   at) < (int)sizeof time->zone_name;
}

static bool parse_calendar(const char *at, struct typed_time *time)
{
    bool has_seconds = false;

    *time = (struct typed_time){TYPED_CALENDAR};
    take_day(&at, time);
    skip_spaces(&at);
    take_word(&at, "at");
    skip_spaces(&at);
    time->has_clock = isdigit((unsigned char)*at);
    if (time->has_clock ? !take_clock(&at, time, &has_seconds) : time->day == DAY_MISSING)
        return false;
    time->offset_may_be_end =
        *at == '-' && strchr(at, ':') && (!has_seconds || time->day == DAY_MISSING);
    skip_spaces(&at);
    return parse_zone(at, time);
}

static bool exists_in_calendar(const struct typed_time *time)
{
    const struct tm *parts = &time->parts;
    struct tm day = {.tm_year = parts->tm_year, .tm_mon = parts->tm_mon, .tm_mday = parts->tm_mday};
    bool ends_day = parts->tm_hour == 24 && !parts->tm_min && !parts->tm_sec;

    timegm(&day);
    return (time->day != DAY_DATE ||
            (day.tm_mon == parts->tm_mon && day.tm_mday == parts->tm_mday)) &&
           (parts->tm_hour < 24 || ends_day) && parts->tm_min < 60 && parts->tm_sec <= 60;
}

static bool starts_with_day_or_month(const char *at)
{
    int number;

    return take_number(&at, 1, 2, &number) && take(&at, "/.-") && take_number(&at, 1, 2, &number) &&
           take(&at, "/.- ");
}

static bool parse_trimmed(const char *text, struct typed_time *time, struct error *err)
{
    *time = (struct typed_time){0};
    if (!*text || parse_relative(text, time))
        return true;
    if (parse_calendar(text, time))
        return exists_in_calendar(time) || fail_usage(err, "there is no such time as '%s'", text);
    if (starts_with_day_or_month(text))
        return fail_usage(err, "in '%s', either the day or the month could come first", text) ||
               fail_advice(err, "begin with the year, as in '2024-05-01 03:05'.");
    return fail_usage(err, "'%s' is not a time", text) ||
           fail_advice(err, "write it like 03:05, 'yesterday 03:05', '2024-05-01 03:05:10 UTC', "
                            "-15m, or 1.5s since the start.");
}

bool typed_time_parse(const char *text, struct typed_time *time, struct error *err)
{
    skip_spaces(&text);

    size_t length = strlen(text);

    while (length && isspace((unsigned char)text[length - 1]))
        length--;

    char *trimmed = string_copy_n(text, length);
    bool ok = parse_trimmed(trimmed, time, err);

    free(trimmed);
    return ok;
}
