/* Where the report goes: standard output, or a file that appears whole or not at all. */
#pragma once

#include <stdio.h>

#include "format/support/file.h"

struct output {
    FILE *stream;
    struct output_file file;
    struct error write_error; /* the first */
    bool failed;
};

/* `path` may be "-". `output` must not move while it is open. */
bool output_open(struct output *output, const char *path, struct error *err);
/* A reader that has closed the pipe has what it wanted, so that is no failure. */
bool output_commit(struct output *output, struct error *err);
/* Discards a file that was not committed. Accepts a zeroed struct. */
void output_close(struct output *output);
