/* Whole reads and writes, scratch files, and outputs that appear whole or not at all. */
#pragma once

#include <sys/types.h>

#include "format/support/buffer.h"

/* These three retry after a signal or a short transfer, and leave the cause in errno. */
bool write_all(int fd, const void *data, size_t size);
/* The bytes read, fewer than `size` only at the end of the file; or -1. */
ssize_t read_at(int fd, void *data, size_t size, uint64_t offset);
/* Replaces the content of `out`. Fails with EFBIG past `max_bytes`. Works on /proc and /sys. */
bool read_file_at(int dir_fd, const char *path, size_t max_bytes, struct buffer *out);

/* Lets the process have as many open files as it may. */
void raise_descriptor_limit(void);

/* Closes `*fd` if it is open, and sets it to -1. */
void close_fd(int *fd);

/* A file without a name in $TMPDIR, /var/tmp or /tmp; or -1. */
int scratch_file_open(struct error *err);
bool scratch_file_write(int fd, struct bytes bytes, struct error *err);

/* Under sudo, gives a file or folder that was just created to the user who ran it. */
void give_to_sudo_user(int fd);

/*
 * A result file, mode 0600. It gets its name at the commit, so a failure or a kill leaves what was
 * there. "-", a device or a pipe is written in place, and a symbolic link is followed.
 */
struct output_file {
    int fd;
    char *path;
    char *temporary; /* its name meanwhile, on file systems that have no unnamed files */
    bool in_place;
};

bool output_file_open(struct output_file *output, const char *path, struct error *err);
bool output_file_write(struct output_file *output, struct bytes bytes, struct error *err);
/* With `keep_old`, an existing file moves to PATH.old. */
bool output_file_commit(struct output_file *output, bool keep_old, struct error *err);
/* Discards the file unless it was committed. Accepts a zeroed struct. */
void output_file_close(struct output_file *output);
