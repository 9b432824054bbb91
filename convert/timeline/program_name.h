/* A program's full name, of which the kernel keeps only 15 bytes, and which threads overwrite. */
#pragma once

#include "format/support/buffer.h"

struct name_clues {
    const char *comm;              /* or NULL */
    bool comm_from_exec;           /* so no rename has touched it */
    const char *executable;        /* a path, or NULL */
    const string_array *arguments; /* or NULL */
};

/* Points into the clues, and is not terminated. Empty if they say nothing. */
struct bytes program_name(const struct name_clues *clues);

/* A path's last part, without the " (deleted)" that the kernel adds. */
struct bytes file_name_of(const char *path);
