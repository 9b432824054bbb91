/* Questions about the file at a path. Symbolic links are followed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False if either does not exist. */
bool same_file(const char *path, const char *other);

/* Since the epoch; 0 if there is no such file. */
uint64_t file_modified_ns(const char *path);
