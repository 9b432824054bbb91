/* A gzip stream: what pprof reads, and what every browser can unpack. */
#pragma once

#include "format/support/buffer.h"

struct deflater;

typedef void deflater_sink(void *context, struct bytes packed);

struct deflater *deflater_open(deflater_sink *sink, void *context) NEVER_NULL;
void deflater_put(struct deflater *deflater, struct bytes bytes);
/* Ends the stream, and frees `deflater`. */
void deflater_close(struct deflater *deflater);
