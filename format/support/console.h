/*
 * Messages on standard error, one line each, after the tool's name. Whatever they quote is made
 * printable. Any thread may call these. Hints name the tools by REC_NAME, CONV_NAME and RPT_NAME,
 * which follow configure's --program-prefix.
 */
#pragma once

#include <stdio.h>

#include "format/support/error.h"

struct console {
    const char *tool;
    bool quiet;   /* only warnings and errors */
    bool verbose; /* details too */
};

void console_detail(const struct console *console, const char *format, ...) PRINTF_LIKE(2, 3);
void console_note(const struct console *console, const char *format, ...) PRINTF_LIKE(2, 3);
void console_warn(const struct console *console, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the cause and the way out, and returns the exit status: 1, or 2 for wrong usage. */
int console_fail(const struct console *console, const struct error *err);

/* Draws a bar over the current line, on a terminal only. Any message erases it. */
void console_progress(const struct console *console, const char *label, double fraction);
void console_progress_end(const struct console *console);

/* Whether `stream` is a terminal that takes escape codes, and NO_COLOR is not set. */
bool stream_takes_colour(FILE *stream);
