/* What is said before a table: what it is of, and how far to trust it. */
#pragma once

#include <jansson.h>

#include "format/support/console.h"
#include "report/view/view.h"

/* Lines of text, none of which starts with a digit or looks like a row. */
void header_print(const struct report *report, const struct view *view, const struct table *table,
                  FILE *out);

/* The warnings alone, on standard error: for output that has no place for them. */
void header_warn(const struct report *report, const struct view *view, const struct table *table,
                 const struct console *console);

/* What stands beside "rows". */
json_t *header_json(const struct report *report, const struct view *view, const struct table *table)
    NEVER_NULL;
