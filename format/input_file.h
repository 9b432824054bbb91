/* Opens what a user names as input, in whatever wrapping it comes, as a seekable file. */
#pragma once

#include "format/chunk.h"

struct input_file {
    const char *name; /* as given; "standard input" for "-" */
    int fd;
    enum file_kind kind; /* of the content */
    bool interrupted;    /* by SIGINT, while a pipe was being read */
};

/*
 * A pipe is copied to a scratch file, and gzip or zstd around the content is taken off. With
 * `interruptible`, a first SIGINT ends the copy, and what has arrived is the input.
 */
bool input_file_open(struct input_file *file, const char *path, bool interruptible,
                     struct error *err);
/* Another handle on a file that is seekable and has no wrapping. `fd` stays the caller's. */
bool input_file_share(struct input_file *file, const char *path, int fd, struct error *err);
void input_file_close(struct input_file *file);
