/*
 * The files STEM-HOST-UTC.zst of one folder: new names, and deleting the oldest. Those that an
 * earlier run left count too, so that a service that restarts stays within its bounds.
 */
#pragma once

#include <stdint.h>

#include "format/support/memory.h"

struct dated_files;

/* `path` gives the folder and the stem. A bound of 0 is none. */
struct dated_files *dated_files_new(const char *path, uint64_t max_files, uint64_t max_bytes)
    NEVER_NULL;
void dated_files_free(struct dated_files *files);

/* "STEM-HOST-", and "STEM-HOST-*.zst". */
const char *dated_files_prefix(const struct dated_files *files);
const char *dated_files_pattern(const struct dated_files *files);

/*
 * Creates the next file, and returns its descriptor or -1. `*path` is for the caller to free. An
 * `unfinished` file has ".part" after that path until dated_files_publish().
 */
int dated_files_create(struct dated_files *files, bool unfinished, char **path, struct error *err);
bool dated_files_publish(const char *path, struct error *err);

/* Deletes old files until the bounds hold with the newest at `bytes`. Cheap while they do. */
bool dated_files_make_room(struct dated_files *files, uint64_t bytes, struct error *err);
