/* The screen that text is printed on, and how much of it a string takes. */
#pragma once

#include <stdio.h>

#include "format/support/buffer.h"

/*
 * A zeroed terminal stands for a file or a pipe, where nothing is shortened, wrapped or coloured.
 */
struct terminal {
    size_t width, height;
    bool colour, unicode;
    bool paged; /* what is longer than the screen can be scrolled */
};

struct terminal terminal_of(FILE *stream);

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_RED, STYLE_YELLOW, STYLE_GREEN };

void put_styled(struct buffer *out, const struct terminal *terminal, enum style style,
                const char *text);
/* The length of the code from put_styled() that `text` starts with, if any, which sets `*style`. */
size_t style_code_length(const char *text, enum style *style);
void put_spaces(struct buffer *out, size_t count);

/* The bytes at the start of `text` that are printable ASCII, as nearly all names are throughout. */
size_t plain_head_bytes(const char *text);

/* These take printable UTF-8, as text_put_printable() gives. */

/* The columns that `text` takes. */
size_t display_width(const char *text);
/* The bytes at the start of `text` that fit in `width` columns. */
size_t display_head_bytes(const char *text, size_t width);
/* The end of `text` that fits in `width` columns. */
const char *display_tail(const char *text, size_t width);

/* Appends `text` to a line that is `indent` columns long, and wraps it to that indentation. */
void put_wrapped(struct buffer *out, const struct terminal *terminal, size_t indent,
                 const char *text);
