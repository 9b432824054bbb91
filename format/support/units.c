#include "format/support/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "format/support/memory.h"

struct unit {
    const char *suffix;
    uint64_t factor;
};

bool parse_number(const char *text, uint64_t *value, struct error *err)
{
    if (!*text || text[strspn(text, "0123456789")])
        return fail_usage(err, "'%s' is not a whole number", text);
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return errno == 0 || fail_usage(err, "%s is too large", text);
}

static bool parse_scaled(const char *text, const struct unit *units, uint64_t *value)
{
    const char *suffix = text + strspn(text, "0123456789.");
    char *digits = string_copy_n(text, (size_t)(suffix - text)), *end;
    long double number = strtold(digits, &end);
    bool is_number = end != digits && !*end;

    free(digits);
    for (; is_number && units->suffix; units++) {
        long double scaled = number * (long double)units->factor + 0.5L;

        if (strcasecmp(suffix, units->suffix) == 0 && scaled < (long double)INT64_MAX) {
            *value = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

bool parse_duration(const char *text, uint64_t *ns, struct error *err)
{
    static const struct unit units[] = {
        {"", NS_PER_S},       {"us", NS_PER_US},      {"ms", NS_PER_MS},       {"s", NS_PER_S},
        {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}, {"d", 86400 * NS_PER_S}, {NULL, 0}};

    return parse_scaled(text, units, ns) ||
           fail_usage(err, "'%s' is not a time such as 500ms, 30s, 10m or 2h", text);
}

bool parse_size(const char *text, uint64_t *bytes, struct error *err)
{
    static const struct unit units[] = {{"", 1},      {"B", 1},    {"K", KIB},   {"KB", KIB},
                                        {"KiB", KIB}, {"M", MIB},  {"MB", MIB},  {"MiB", MIB},
                                        {"G", GIB},   {"GB", GIB}, {"GiB", GIB}, {NULL, 0}};

    return parse_scaled(text, units, bytes) ||
           fail_usage(err, "'%s' is not a size such as 64K, 100M or 2G", text);
}

struct short_text format_count(uint64_t count)
{
    struct short_text out = {0};
    char digits[24], *at = out.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return out;
}

struct short_text format_size(uint64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    struct short_text out;
    double value = (double)bytes;
    size_t unit = 0;

    for (; value >= 1024 && unit + 1 < COUNT_OF(names); unit++)
        value /= 1024;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && value < 100, value, names[unit]);
    return out;
}

struct short_text format_duration(uint64_t ns)
{
    struct short_text out;
    uint64_t seconds = ns / NS_PER_S;

    if (seconds >= 3600)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " h %u min", seconds / 3600,
                 (unsigned)(seconds / 60 % 60));
    else if (seconds >= 120)
        snprintf(out.text, sizeof out.text, "%u min %u s", (unsigned)(seconds / 60),
                 (unsigned)(seconds % 60));
    else if (seconds)
        snprintf(out.text, sizeof out.text, "%.2f s", (double)ns / 1e9);
    else if (ns >= NS_PER_MS || !ns)
        snprintf(out.text, sizeof out.text, "%.*f ms", ns && ns < 100 * NS_PER_MS,
                 (double)ns / 1e6);
    else
        snprintf(out.text, sizeof out.text, "%.1f us", (double)ns / 1e3);
    return out;
}

struct short_text format_utc(uint64_t since_epoch_ns)
{
    struct short_text out = {0};
    time_t seconds = (time_t)(since_epoch_ns / NS_PER_S);
    struct tm parts;

    if (gmtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}
