/* A stream whose text stays in memory. */
#pragma once

#include <stdio.h>

#include "format/support/buffer.h"

/* What is written is appended to `text` at once. `text` must not move until fclose(). */
FILE *text_stream_open(struct buffer *text) NEVER_NULL;
