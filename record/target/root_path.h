/* Paths as a process with another root sees them. No symbolic link or ".." leads out of `root`. */
#pragma once

#include <stdbool.h>

/*
 * An O_PATH descriptor, which opens no device and waits for no FIFO; or -1 with errno. Without
 * `follow_last`, a link at the path's end is given as itself.
 */
int root_path_open(int root, const char *path, bool follow_last);

/* The same, a name at a time, as root_path_open() does it before Linux 5.6. */
int root_path_walk(int root, const char *path, bool follow_last);
