/* One end of a window of time, as people type it. This takes it apart, and asks no clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "format/support/error.h"

struct typed_time {
    enum {
        TYPED_NOTHING,
        TYPED_SINCE_START, /* "2.5s" */
        TYPED_AGO,         /* "-15m", "2 hours ago", "now" */
        TYPED_LATER,       /* "+10m" */
        TYPED_SINCE_EPOCH, /* "@1714564800" */
        TYPED_CALENDAR,    /* a day, a time of day, or both */
    } kind;
    uint64_t ns; /* of all but the last kind; there, the fraction of a second */

    enum { DAY_MISSING, DAY_DATE, DAY_TODAY, DAY_YESTERDAY, DAY_OF_WEEK } day;
    bool has_clock;
    struct tm parts;

    enum { ZONE_MISSING, ZONE_OFFSET, ZONE_NAME } zone;
    long offset_s;
    char zone_name[64];     /* "Europe/Berlin" or "CEST" */
    bool offset_may_be_end; /* "03:05-04:00" */
};

/* Errors are usage errors. */
bool typed_time_parse(const char *text, struct typed_time *time, struct error *err);
