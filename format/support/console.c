#include "format/support/console.h"

#include <unistd.h>

#include "format/support/text.h"

static const char erase_line[] = "\r\033[K";

bool stream_takes_colour(FILE *stream)
{
    return isatty(fileno(stream)) && !*or_empty(getenv("NO_COLOR")) &&
           !same_string(or_empty(getenv("TERM")), "dumb");
}

static void print_line(const struct console *console, const char *label, const char *text)
{
    struct buffer line = {0};

    buffer_printf(&line, "%s%s: %s", stream_takes_colour(stderr) ? erase_line : "", console->tool,
                  label);
    text_put_printable(&line, text);
    buffer_put_u8(&line, '\n');
    fputs(buffer_string(&line), stderr);
    buffer_free(&line);
}

#define PRINT_FORMATTED(console, label, format)                                                    \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        char *text = string_vprintf(format, args);                                                 \
        va_end(args);                                                                              \
        print_line(console, label, text);                                                          \
        free(text);                                                                                \
    } while (0)

void console_detail(const struct console *console, const char *format, ...)
{
    if (console->verbose)
        PRINT_FORMATTED(console, "", format);
}

void console_note(const struct console *console, const char *format, ...)
{
    if (!console->quiet)
        PRINT_FORMATTED(console, "", format);
}

void console_warn(const struct console *console, const char *format, ...)
{
    PRINT_FORMATTED(console, "warning: ", format);
}

int console_fail(const struct console *console, const struct error *err)
{
    print_line(console, "", err->cause);
    if (*err->advice)
        print_line(console, "", err->advice);
    else if (err->usage)
        fprintf(stderr, "%s: see '%s --help'.\n", console->tool, console->tool);
    return err->usage ? EXIT_USAGE : EXIT_FAILURE;
}

void console_progress(const struct console *console, const char *label, double fraction)
{
    static const char bar[] = "##############################";
    const int width = sizeof bar - 1;

    if (console->quiet || !stream_takes_colour(stderr))
        return;
    fraction = fraction > 0 ? MIN(fraction, 1) : 0;
    fprintf(stderr, "%s%s: %s [%-*.*s] %3.0f%%", erase_line, console->tool, label, width,
            (int)(fraction * width), bar, fraction * 100);
}

void console_progress_end(const struct console *console)
{
    if (!console->quiet && stream_takes_colour(stderr))
        fputs(erase_line, stderr);
}
