/* Names from a recording, as values that stay text in CSV and JSON. */
#pragma once

#include <jansson.h>

#include "format/support/buffer.h"

/*
 * Appends one CSV field, on one line and in quotes if it needs them. One that a spreadsheet would
 * take for a formula gets an apostrophe in front.
 */
void csv_put_text(struct buffer *out, const char *text);

/* A JSON string of any bytes: those that are not UTF-8 become \xNN. */
json_t *json_text(const char *text) NEVER_NULL;
