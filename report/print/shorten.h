/* Fitting text into fewer columns, so that what tells it from its neighbours stays. */
#pragma once

#include "report/print/table.h"
#include "report/print/terminal.h"

/* Shortens printable `text` to `width` columns, in the way that suits its type. */
void shorten(struct buffer *text, enum cell_type type, size_t width,
             const struct terminal *terminal);

/* Appends a C++ name as programmers write it: std::string, and no default template arguments. */
void put_simplified_name(struct buffer *out, const char *name);
