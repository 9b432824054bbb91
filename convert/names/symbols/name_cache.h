/* The names of frames: each symbol is demangled once. For one thread at a time. */
#pragma once

#include "convert/names/symbols/code_name.h"
#include "format/support/hash.h"

/* A zeroed cache is empty. */
struct name_cache {
    struct interner texts;
    struct id_map by_symbol;
    struct buffer scratch;
};

/* Sets the frame's two names, which last as long as the cache. So must `symbol`, which is not "".
 */
void name_cache_name_frame(struct name_cache *cache, const char *symbol,
                           struct source_frame *frame);
void name_cache_free(struct name_cache *cache);
