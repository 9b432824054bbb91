/* Where the user says that binaries and debug files are. */
#pragma once

#include "format/support/array.h"

/* Where to look, beside the bundle and the recorded path. */
struct image_search {
    const char *sysroot;
    string_array symbol_paths;
    const char *vmlinux;
    const char *build_id_cache; /* perf's ~/.debug, or NULL */
    struct cache *cache;        /* or NULL */
    size_t jobs;                /* threads that may unpack one file's DWARF */
    bool symbols_only;          /* DWARF is read only for code that has no symbol */
};
