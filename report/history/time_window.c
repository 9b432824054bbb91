#include "report/history/time_window.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "format/support/text.h"
#include "report/history/typed_time.h"

enum { DAY_S = 86400, WEEK_DAYS = 7, AROUND_AN_INSTANT_S = 30 };

/*
 * A "reading" is what a clock on the wall shows, as the seconds that the same reading has in UTC.
 * Days are then all of one length, and only the last step knows of zones.
 */

static struct tm local_parts(time_t time_s)
{
    struct tm parts = {0};

    localtime_r(&time_s, &parts);
    return parts;
}

long local_offset_s(uint64_t since_epoch_ns)
{
    return local_parts((time_t)(since_epoch_ns / NS_PER_S)).tm_gmtoff;
}

static uint64_t clamped_ns(time_t time_s)
{
    /* Whatever lies outside these years is before or after every recording. */
    return (uint64_t)MIN(MAX(time_s, 0), INT64_MAX / (int64_t)NS_PER_S) * NS_PER_S;
}

/* Gives how often the local clock shows `reading`, and when. If never, when it jumps past. */
static size_t times_of_reading(time_t reading, time_t times_s[2])
{
    long before_s = local_parts(reading - DAY_S).tm_gmtoff;
    long after_s = local_parts(reading + DAY_S).tm_gmtoff;
    size_t count = 0;

    times_s[0] = reading - before_s;
    count += local_parts(times_s[0]).tm_gmtoff == before_s;
    if (after_s != before_s && local_parts(reading - after_s).tm_gmtoff == after_s)
        times_s[count++] = reading - after_s;
    return count;
}

/* Of two times with that reading, the first or the last. */
static time_t time_of(const struct typed_time *time, time_t reading, bool last)
{
    time_t times_s[2] = {reading - time->offset_s};

    return time->zone != ZONE_OFFSET && times_of_reading(reading, times_s) == 2 && last
               ? times_s[1]
               : times_s[0];
}

static time_t midnight_reading(const struct typed_time *time, uint64_t at_ns)
{
    time_t reading = (time_t)(at_ns / NS_PER_S) +
                     (time->zone == ZONE_OFFSET ? time->offset_s : local_offset_s(at_ns));

    return reading - (reading % DAY_S + DAY_S) % DAY_S;
}

uint64_t local_day_end_ns(uint64_t since_epoch_ns)
{
    const struct typed_time local = {0};

    return clamped_ns(time_of(&local, midnight_reading(&local, since_epoch_ns) + DAY_S, false)) - 1;
}

struct resolver {
    uint64_t now_ns, latest_ns;
    const struct time_bound *start; /* of the window, while its end is resolved */
    int days_later;
};

static time_t reading_of(const struct typed_time *time, const struct resolver *resolver)
{
    const int thursday = 4; /* the day of the week of day 0 */
    struct tm parts = time->parts;
    time_t clock_s = parts.tm_hour * 3600L + parts.tm_min * 60L + parts.tm_sec;
    time_t today = midnight_reading(time, resolver->now_ns);
    bool follows = resolver->start && resolver->start->kind == TIME_SINCE_EPOCH;

    if (time->day == DAY_DATE)
        return timegm(&parts);
    if (time->day == DAY_TODAY || time->day == DAY_YESTERDAY)
        return today + clock_s - (time->day == DAY_YESTERDAY ? DAY_S : 0);

    time_t cycle_s = time->day == DAY_OF_WEEK ? WEEK_DAYS * DAY_S : DAY_S;
    uint64_t anchor_ns = time->day == DAY_OF_WEEK ? resolver->now_ns : resolver->latest_ns;

    anchor_ns = follows ? resolver->start->ns : anchor_ns;

    time_t reading = midnight_reading(time, anchor_ns);

    if (time->day == DAY_OF_WEEK)
        reading -= (reading / DAY_S + thursday + WEEK_DAYS - parts.tm_wday) % WEEK_DAYS * DAY_S;
    reading += clock_s;

    uint64_t time_ns = clamped_ns(time_of(time, reading, follows)) + time->ns;

    if (follows)
        return reading + (time_ns < anchor_ns ? cycle_s : 0);
    return reading - (time_ns > anchor_ns ? cycle_s : 0);
}

static bool fail_clock_change(time_t reading, const time_t times_s[2], size_t count,
                              struct error *err)
{
    struct short_text shown = format_utc(clamped_ns(reading));

    shown.text[strlen("2024-05-01")] = ' ';
    shown.text[strlen(shown.text) - 1] = 0;
    if (!count)
        return fail_usage(err, "the clocks went forward, and never showed %s", shown.text) ||
               fail_advice(err,
                           "give a time before or after the change, or add a zone, such as UTC.");
    return fail_usage(err, "%s is ambiguous: the clocks went back, and showed it twice",
                      shown.text) ||
           fail_advice(err, "add the zone: '%s %s' is the first, and '%s %s' the second.",
                       shown.text, format_local(clamped_ns(times_s[0])).offset, shown.text,
                       format_local(clamped_ns(times_s[1])).offset);
}

/* `abbreviation` may be NULL. "CST" means several zones, so it is known only as the local one. */
static bool resolve_here(const struct typed_time *time, const char *abbreviation,
                         const struct resolver *resolver, uint64_t *ns, struct error *err)
{
    time_t reading = reading_of(time, resolver) + (time_t)resolver->days_later * DAY_S;
    time_t times_s[2] = {reading - time->offset_s};
    size_t count = time->zone == ZONE_OFFSET ? 1 : times_of_reading(reading, times_s);

    for (size_t i = 0; abbreviation && i < count; i++) {
        if (strcasecmp(or_empty(local_parts(times_s[i]).tm_zone), abbreviation) == 0) {
            *ns = clamped_ns(times_s[i]) + time->ns;
            return true;
        }
    }
    if (abbreviation)
        return fail_usage(err, "'%s' is not your time zone on that day, nor a known one",
                          abbreviation) ||
               fail_advice(err, "give an offset or a place, such as +02:00, UTC or Europe/Berlin.");
    *ns = clamped_ns(times_s[0]) + time->ns;
    return count == 1 || !time->has_clock || fail_clock_change(reading, times_s, count, err);
}

static bool is_place(const char *zone_name)
{
    char *path = string_printf("%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", zone_name);
    bool found = strchr(zone_name, '/') && access(path, R_OK) == 0 && access(path, X_OK) != 0;

    free(path);
    return found;
}

static void set_zone(const char *name)
{
    if ((name ? setenv("TZ", name, true) : unsetenv("TZ")) != 0)
        out_of_memory();
    tzset();
}

static bool resolve_calendar(const struct typed_time *time, const struct resolver *resolver,
                             uint64_t *ns, struct error *err)
{
    if (time->zone != ZONE_NAME || !is_place(time->zone_name))
        return resolve_here(time, time->zone == ZONE_NAME ? time->zone_name : NULL, resolver, ns,
                            err);

    const char *own_zone = getenv("TZ");
    char *saved = own_zone ? string_copy(own_zone) : NULL;

    set_zone(time->zone_name);

    bool ok = resolve_here(time, NULL, resolver, ns, err);

    set_zone(saved);
    free(saved);
    return ok;
}

static bool resolve(const struct typed_time *time, const struct resolver *resolver,
                    struct time_bound *bound, struct error *err)
{
    const struct time_bound *start = resolver->start;

    *bound = (struct time_bound){TIME_SINCE_EPOCH, time->ns};
    switch (time->kind) {
    case TYPED_NOTHING:
        bound->kind = TIME_OPEN;
        return true;
    case TYPED_SINCE_START:
        bound->kind = TIME_SINCE_START;
        return true;
    case TYPED_AGO:
        bound->ns = resolver->now_ns - MIN(time->ns, resolver->now_ns);
        return true;
    case TYPED_LATER:
        if (!start || start->kind == TIME_OPEN)
            return fail_usage(err, "a length with + comes after a start, as in 03:05,+10m");
        *bound = (struct time_bound){start->kind, MIN(start->ns + time->ns, INT64_MAX)};
        return true;
    case TYPED_CALENDAR:
        return resolve_calendar(time, resolver, &bound->ns, err);
    default:
        return true;
    }
}

static bool lacks_day(const struct typed_time *time)
{
    return time->kind == TYPED_CALENDAR && time->day == DAY_MISSING;
}

static bool parse_alone(const char *text, struct resolver resolver, struct time_window *window,
                        struct error *err)
{
    const uint64_t around_ns = AROUND_AN_INSTANT_S * NS_PER_S;
    struct typed_time time;

    if (!typed_time_parse(text, &time, err))
        return false;
    if (time.kind == TYPED_NOTHING || time.kind == TYPED_SINCE_START)
        return fail_usage(err, "'%s' is not FROM,TO, such as '2s,3.5s', '2s,' or 03:05,03:15",
                          text);
    if (time.offset_may_be_end)
        return fail_usage(err, "'%s' could be two times, or one with its zone", text) ||
               fail_advice(err, "put a comma between two times, or a space before a zone.");
    if (!resolve(&time, &resolver, &window->from, err))
        return false;
    window->lacks_day = lacks_day(&time);
    window->to = (struct time_bound){TIME_SINCE_EPOCH, resolver.now_ns};
    if (time.kind == TYPED_AGO && time.ns)
        return true;
    resolver.days_later = 1;
    if (time.kind == TYPED_CALENDAR && !time.has_clock)
        return resolve(&time, &resolver, &window->to, err);
    window->is_instant = true;
    window->to.ns = window->from.ns + around_ns;
    window->from.ns -= MIN(window->from.ns, around_ns);
    return true;
}

static void share_zone(const struct typed_time *from, struct typed_time *to)
{
    if (to->zone != ZONE_MISSING)
        return;
    to->zone = from->zone;
    to->offset_s = from->offset_s;
    memcpy(to->zone_name, from->zone_name, sizeof to->zone_name);
}

static bool parse_both(const char *first, const char *second, struct resolver resolver,
                       struct time_window *window, struct error *err)
{
    struct typed_time from, to;

    if (!typed_time_parse(first, &from, err) || !typed_time_parse(second, &to, err))
        return false;
    share_zone(&from, &to);
    share_zone(&to, &from);
    window->lacks_day = (lacks_day(&from) || from.kind == TYPED_NOTHING) &&
                        (lacks_day(&to) || to.kind == TYPED_NOTHING || to.kind == TYPED_LATER) &&
                        (lacks_day(&from) || lacks_day(&to));
    if (lacks_day(&from) && !window->lacks_day && to.kind != TYPED_SINCE_START) {
        if (!resolve(&to, &resolver, &window->to, err))
            return false;
        resolver.latest_ns = window->to.ns;
        return resolve(&from, &resolver, &window->from, err);
    }
    if (!resolve(&from, &resolver, &window->from, err))
        return false;
    resolver.start = &window->from;
    return resolve(&to, &resolver, &window->to, err);
}

/* Text that was copied from a page or a chat has other spaces and dashes. */
static char *plain_copy(const char *text)
{
    struct buffer plain = {0};

    while (*text) {
        uint32_t code = 0;
        size_t length = MAX(utf8_decode(text, &code), 1);

        if (code == 0xa0 || code == 0x2009 || code == 0x202f)
            buffer_put_u8(&plain, ' ');
        else if (code == 0x2013 || code == 0x2212)
            buffer_put_u8(&plain, '-');
        else
            buffer_put(&plain, text, length);
        text += length;
    }
    return buffer_take_string(&plain);
}

/* Cuts `text` in two, and gives the second part; or NULL. */
static char *split(char *text)
{
    static const char *const separators[] = {",", " to ", " - ", ".."};

    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        char *at = strstr(text, separators[i]);

        if (at) {
            *at = 0;
            return at + strlen(separators[i]);
        }
    }
    return NULL;
}

bool time_window_parse(const char *text, uint64_t now_epoch_ns, uint64_t latest_ns,
                       struct time_window *window, struct error *err)
{
    struct resolver resolver = {now_epoch_ns, latest_ns};
    char *first = plain_copy(text), *second = split(first);

    *window = (struct time_window){0};
    tzset();

    bool ok = second ? parse_both(first, second, resolver, window, err)
                     : parse_alone(first, resolver, window, err);

    free(first);
    if (ok && window->to.kind != TIME_OPEN && window->from.kind == window->to.kind &&
        window->from.ns >= window->to.ns)
        return fail_usage(err, "'%s' does not end after it starts", text);
    return ok;
}

struct local_time format_local(uint64_t since_epoch_ns)
{
    struct local_time out = {0};
    struct tm parts = local_parts((time_t)(since_epoch_ns / NS_PER_S));
    unsigned minutes = (unsigned)(labs(parts.tm_gmtoff) / 60 % 6000);

    strftime(out.day, sizeof out.day, "%F", &parts);
    strftime(out.clock, sizeof out.clock, "%T", &parts);
    strftime(out.zone, sizeof out.zone, "%Z", &parts);
    snprintf(out.offset, sizeof out.offset, "%c%02u:%02u", parts.tm_gmtoff < 0 ? '-' : '+',
             minutes / 60, minutes % 60);
    return out;
}

static void put_bound(struct buffer *out, struct time_bound bound, bool with_day, bool with_zone,
                      bool exactly)
{
    uint64_t milliseconds = bound.ns % NS_PER_S / NS_PER_MS;

    if (bound.kind == TIME_SINCE_START) {
        buffer_printf(out, "%s after the start", format_duration(bound.ns).text);
        return;
    }
    if (with_day)
        buffer_printf(out, "%s ", format_local(bound.ns).day);
    buffer_put_string(out, format_local(bound.ns).clock);
    if (exactly && milliseconds)
        buffer_printf(out, ".%03" PRIu64, milliseconds);
    if (with_zone)
        buffer_printf(out, " %s", format_local(bound.ns).zone);
}

char *time_window_describe(const struct time_window *window)
{
    struct time_bound from = window->from, to = window->to;
    struct local_time first = format_local(from.ns), last = format_local(to.ns);
    bool alike = from.kind == to.kind && from.kind != TIME_OPEN;
    bool exactly = alike && to.ns - from.ns < 10 * NS_PER_S;
    struct buffer text = {0};

    if (from.kind == TIME_OPEN)
        buffer_put_string(&text, "the start");
    else
        put_bound(&text, from, true, !alike || !same_string(first.zone, last.zone), exactly);
    buffer_put_string(&text, " to ");
    if (to.kind == TIME_OPEN)
        buffer_put_string(&text, "the end");
    else
        put_bound(&text, to, !alike || !same_string(first.day, last.day), true, exactly);
    if (alike)
        buffer_printf(&text, " (%s)", format_duration(to.ns - from.ns).text);
    return buffer_take_string(&text);
}

char *local_times_describe(uint64_t from_ns, uint64_t to_ns)
{
    return time_window_describe(
        &(struct time_window){{TIME_SINCE_EPOCH, from_ns}, {TIME_SINCE_EPOCH, to_ns}});
}
