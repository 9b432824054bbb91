/*
 * A folder in $XDG_CACHE_HOME/ringtape that only this user can fill. The files that were used
 * longest ago go when they take more than $RINGTAPE_CACHE_SIZE.
 */
#pragma once

#include <stdint.h>

#include "format/support/console.h"

struct cache_folder {
    char *path; /* NULL if there is none to be had, or the size is 0 */
    uint64_t max_bytes;
};

/* Fails only for a wrong size. */
bool cache_folder_open(struct cache_folder *folder, const char *name, const struct console *console,
                       struct error *err);
void cache_folder_close(struct cache_folder *folder);

/* Opens a file for reading and marks it as used; or -1. */
int cache_folder_use(const struct cache_folder *folder, const char *name);
/* Brings it within its size. Names that start with a dot stay, and open files stay good. */
void cache_folder_trim(const struct cache_folder *folder);
