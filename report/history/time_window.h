/* The window of time that a value of --time means, in the user's time zone. */
#pragma once

#include "format/support/units.h"
#include "report/select/filter.h"

struct time_window {
    struct time_bound from, to;
    bool lacks_day;  /* only times of day were given */
    bool is_instant; /* it is the minute around one time */
};

/*
 * `text` is "FROM,TO", where either may be left out; or a day, "-15m", or an instant for the minute
 * around it. Without a day, FROM is the last such time up to `latest_ns`. Both clocks count from
 * the epoch. Errors are usage errors.
 */
bool time_window_parse(const char *text, uint64_t now_epoch_ns, uint64_t latest_ns,
                       struct time_window *window, struct error *err);

static inline uint64_t time_window_from_ns(const struct time_window *window)
{
    return window->from.kind == TIME_SINCE_EPOCH ? window->from.ns : 0;
}

static inline uint64_t time_window_to_ns(const struct time_window *window)
{
    return window->to.kind == TIME_SINCE_EPOCH ? window->to.ns : UINT64_MAX;
}

static inline bool time_window_uses(const struct time_window *window, unsigned kind)
{
    return window->from.kind == kind || window->to.kind == kind;
}

/* "2024-05-01 03:05:00 to 03:15:00 CEST (10 min 0 s)". The caller frees it. */
char *time_window_describe(const struct time_window *window) NEVER_NULL;
/* The same for two times since the epoch. */
char *local_times_describe(uint64_t from_ns, uint64_t to_ns) NEVER_NULL;

/* "2024-05-01", "03:05:10", "CEST" and "+02:00". */
struct local_time {
    char day[16], clock[16], zone[16], offset[16];
};

struct local_time format_local(uint64_t since_epoch_ns);
/* The last moment of the local day. */
uint64_t local_day_end_ns(uint64_t since_epoch_ns);
/* What to add to UTC, at that time. */
long local_offset_s(uint64_t since_epoch_ns);
