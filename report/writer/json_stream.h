/* JSON that is written piece by piece, because as one value it would not fit in memory. */
#pragma once

#include <stdio.h>

#include "report/writer/quote.h"

/* Only ASCII, so that no name can reach a terminal as a control code. */
enum { JSON_STREAM_FLAGS = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY };

/* These take over `value`. NULL, from an allocation that failed, ends the program. */
void json_stream_value(FILE *out, json_t *value);
/* Leaves out the object's closing brace, so that more members may follow. */
void json_stream_open(FILE *out, json_t *object);
void json_buffer_value(struct buffer *out, json_t *value);

/* What stands before an array's element. */
static inline const char *json_comma(size_t index)
{
    return index ? "," : "";
}
