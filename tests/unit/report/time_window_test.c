#include "report/history/time_window.h"

#include <stdio.h>
#include <unistd.h>

#include "tests/unit/test.h"

#define NOW_NS (UINT64_C(1714564800) * NS_PER_S) /* Wednesday, 2024-05-01, 14:00 in Berlin */

static void live_in_berlin(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    tzset();
}

static const char *in_utc(const struct time_window *window)
{
    static char text[100];
    const struct time_bound *bounds[] = {&window->from, &window->to};
    struct short_text ends[2] = {0};

    for (size_t i = 0; i < 2; i++)
        if (bounds[i]->kind != TIME_OPEN)
            ends[i] =
                (bounds[i]->kind == TIME_SINCE_EPOCH ? format_utc : format_duration)(bounds[i]->ns);
    snprintf(text, sizeof text, "%s,%s", ends[0].text, ends[1].text);
    return text;
}

#define THIS_MORNING "2024-05-01T01:05:00Z,2024-05-01T01:15:00Z"

static const struct {
    const char *typed, *meant;
} windows[] = {
    {"03:05,03:15", THIS_MORNING},
    {" 3:05 , 3:15\r\n", THIS_MORNING},
    {"03:05 to 03:15", THIS_MORNING},
    {"03:05 \u2013 03:15", THIS_MORNING},
    {"03:05..03:15", THIS_MORNING},
    {"3:05\u202fAM,3:15am", THIS_MORNING},
    {"03:05,+10m", THIS_MORNING},
    {"Today at 03:05,03:15", THIS_MORNING},
    {"03:05,today 03:15", THIS_MORNING},
    {"wednesday 03:05,03:15", THIS_MORNING},
    {"2024-05-01 03:05,03:15:00", THIS_MORNING},
    {"2024/5/1 03:05,2024-05-01T03:15", THIS_MORNING},
    {"Wed 2024-05-01 03:05:00 CEST,03:15", THIS_MORNING},
    {"01:05,01:15 UTC", THIS_MORNING},
    {"01:05Z,01:15", THIS_MORNING},
    {"2024-05-01t06:35:00+05:30,2024-04-30 21:15 -0400", THIS_MORNING},
    {"04:05 GMT+3,04:15", THIS_MORNING},
    {"20240501T010500Z,@1714526100", THIS_MORNING},
    {"15:00,3:30pm", "2024-04-30T13:00:00Z,2024-04-30T13:30:00Z"},
    {"13:55,14:05", "2024-05-01T11:55:00Z,2024-05-01T12:05:00Z"},
    {"23:50,00:10", "2024-04-30T21:50:00Z,2024-04-30T22:10:00Z"},
    {"12am,12pm", "2024-04-30T22:00:00Z,2024-05-01T10:00:00Z"},
    {"yesterday 23:00,24:00", "2024-04-30T21:00:00Z,2024-04-30T22:00:00Z"},
    {"thu 03:00,fri", "2024-04-25T01:00:00Z,2024-04-25T22:00:00Z"},
    {"yesterday 03:00", "2024-04-30T00:59:30Z,2024-04-30T01:00:30Z"},
    {"yesterday", "2024-04-29T22:00:00Z,2024-04-30T22:00:00Z"},
    {"2023-10-29", "2023-10-28T22:00:00Z,2023-10-29T23:00:00Z"},
    {"2023-10-29 02:30 CEST,02:30 CET", "2023-10-29T00:30:00Z,2023-10-29T01:30:00Z"},
    {"2024-03-31 01:30,03:30", "2024-03-31T00:30:00Z,2024-03-31T01:30:00Z"},
    {"-15m", "2024-05-01T11:45:00Z,2024-05-01T12:00:00Z"},
    {"\u221215min,now", "2024-05-01T11:45:00Z,2024-05-01T12:00:00Z"},
    {"2 hours ago,now-1h30m", "2024-05-01T10:00:00Z,2024-05-01T10:30:00Z"},
    {"-1w,", "2024-04-24T12:00:00Z,"},
    {",03:15", ",2024-05-01T01:15:00Z"},
    {"2,3.5s", "2.00 s,3.50 s"},
    {"500ms,+1s", "500 ms,1.50 s"},
};

TEST_EACH(times_are_taken_as_people_type_them, COUNT_OF(windows))
{
    struct time_window window;

    live_in_berlin();
    ASSERT_OK(time_window_parse(windows[_i].typed, NOW_NS, NOW_NS, &window, &err));
    ck_assert_str_eq(in_utc(&window), windows[_i].meant);
}
END_TEST

static const struct {
    const char *typed, *message;
} faults[] = {
    {"2023-10-29 02:30,03:30", "'2023-10-29 02:30:00 +02:00' is the first"},
    {"2024-03-31 02:30", "never showed 2024-03-31 02:30:00"},
    {"01/02/2024 03:00", "either the day or the month"},
    {"1.2.2024", "either the day or the month"},
    {"03:05-04:00", "could be two times"},
    {"03:05 CST", "not your time zone"},
    {"03:05 CET", "not your time zone on that day"},
    {"03:05 Nowhere/Town", "nor a known one"},
    {"2024-02-30 03:00", "no such time"},
    {"25:00", "no such time"},
    {"13pm", "is not a time"},
    {"soon", "is not a time"},
    {"2s", "is not FROM,TO"},
    {"+10m,03:00", "comes after a start"},
    {"-5m,-15m", "does not end after it starts"},
    {"03:05,03:05", "does not end after it starts"},
};

TEST_EACH(a_time_that_is_ambiguous_or_wrong_gets_a_message, COUNT_OF(faults))
{
    struct time_window window;

    live_in_berlin();
    ASSERT_FAILS(time_window_parse(faults[_i].typed, NOW_NS, NOW_NS, &window, &err),
                 faults[_i].message);
}
END_TEST

TEST(a_place_gives_its_zone_and_leaves_the_own_one_alone)
{
    struct time_window window;

    if (access("/usr/share/zoneinfo/Asia/Tokyo", R_OK) != 0)
        SKIP("tzdata is not installed");
    live_in_berlin();
    ASSERT_OK(time_window_parse("10:05,10:15 Asia/Tokyo", NOW_NS, NOW_NS, &window, &err));

    char *text = time_window_describe(&window);

    ck_assert_str_eq(text, "2024-05-01 03:05:00 to 03:15:00 CEST (10 min 0 s)");
    free(text);
}
END_TEST

/* Half of the times lie within two hours of a change of the clocks. */
TEST_EACH(a_window_as_the_header_shows_it_can_be_typed_again, 4)
{
    static const uint64_t changes_s[] = {1698541200, 1711846800};
    uint64_t seed = (uint64_t)_i;

    live_in_berlin();
    for (int round = 0; round < 500; round++) {
        uint64_t reach_s = round % 2 ? 7200 : 200 * 86400;
        uint64_t from_s = changes_s[_i % 2] - reach_s + random_below(&seed, 2 * reach_s);
        uint64_t to_s = from_s + 1 + random_below(&seed, reach_s);
        char *text = local_times_describe(from_s * NS_PER_S, to_s * NS_PER_S);
        struct time_window window;

        *strstr(text, " (") = 0;
        ASSERT_OK(time_window_parse(text, NOW_NS, NOW_NS, &window, &err));
        ck_assert_msg(window.from.ns == from_s * NS_PER_S && window.to.ns == to_s * NS_PER_S,
                      "%s became %s", text, in_utc(&window));
        free(text);
    }
}
END_TEST
