/* Fitting text into fewer columns, so that what tells it from its neighbours stays. */
#pragma once

#include "report/view/table.h"
#include "report/view/terminal.h"

/* Shortens printable `text` to `width` columns, in the way that suits its type. */
void shorten(struct buffer *text, enum cell_type type, size_t width,
             const struct terminal *terminal);
