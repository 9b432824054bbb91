/* A tape that is being written is marked, so that no other rec moves or deletes it. */
#pragma once

#include <stdbool.h>

/* The mark lasts until the file is closed. A file system without locks goes without. */
void tape_mark_in_use(int fd);
/* `path` is relative to `folder_fd`, as for openat(). */
bool tape_is_in_use(int folder_fd, const char *path);
