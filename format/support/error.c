#include "format/support/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(char *text, size_t size, const char *more)
{
    size_t used = strlen(text);

    if (used + 2 < size)
        snprintf(text + used, size - used, ": %.*s", (int)(size - used - 3), more);
}

void error_set(struct error *err, int code, bool usage, const char *format, ...)
{
    struct error fresh = {.code = code, .usage = usage};
    va_list args;

    va_start(args, format);
    vsnprintf(fresh.cause, sizeof fresh.cause, format, args);
    va_end(args);
    if (code) {
        char text[128];

        append(fresh.cause, sizeof fresh.cause, strerror_r(code, text, sizeof text));
    }
    *err = fresh;
}

void error_advise(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(err->advice, sizeof err->advice, format, args);
    va_end(args);
}

void error_prefix(struct error *err, const char *format, ...)
{
    char cause[sizeof err->cause];
    va_list args;

    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    append(cause, sizeof cause, err->cause);
    memcpy(err->cause, cause, sizeof cause);
}
