/* Numbers, times and sizes, as users type and read them. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "format/support/error.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

/* Each reads all of `text`, or fails with a usage error. */
bool parse_number(const char *text, uint64_t *value, struct error *err);
/* "200ms", "1.5s", "10m", "2h"; a bare number is seconds. */
bool parse_duration(const char *text, uint64_t *ns, struct error *err);
/* "512", "64K", "1.5M", "2G", in powers of 1,024. */
bool parse_size(const char *text, uint64_t *bytes, struct error *err);

/* Returned by value, so that `format_size(n).text` can stand among printf's arguments. */
struct short_text {
    char text[40];
};

struct short_text format_count(uint64_t count);        /* 12,345 */
struct short_text format_size(uint64_t bytes);         /* 1.5 MiB */
struct short_text format_duration(uint64_t ns);        /* 2.50 s */
struct short_text format_utc(uint64_t since_epoch_ns); /* 2024-05-01T12:00:00Z */

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* On the tape's clock. */
static inline uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
