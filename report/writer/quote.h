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
json_t *json_count(uint64_t count) NEVER_NULL;
/* To six decimals; null if it is not finite. */
json_t *json_rounded(double real) NEVER_NULL;

/* These take `value`, and give it back to be filled. A NULL means that memory ran out. */
json_t *json_put(json_t *object, const char *key, json_t *value);
json_t *json_push(json_t *array, json_t *value);
