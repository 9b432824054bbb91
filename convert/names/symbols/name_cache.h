/* The names of frames: each symbol is demangled once. For one thread at a time. */
#pragma once

#include "convert/names/symbols/code_name.h"
#include "format/support/hash.h"

/* A zeroed cache is empty. */
struct name_cache {
    struct interner texts;
    struct id_map by_symbol;
    struct buffer scratch;
    bool has_ada; /* for its user to set */
};

/* Sets the frame's two names. They and `symbol`, which is not "", last as long as the cache. */
void name_cache_name_frame(struct name_cache *cache, const char *symbol,
                           struct source_frame *frame);
/* Sets the frame's origin to the file's base name, and the line unless that is 0. */
void name_cache_set_origin(struct name_cache *cache, const char *path, uint32_t line,
                           struct source_frame *frame);
void name_cache_free(struct name_cache *cache);
