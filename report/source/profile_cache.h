/* Profiles that were made for earlier questions. */
#pragma once

#include "format/support/cache_folder.h"
#include "format/support/file.h"

struct profile_cache {
    struct cache_folder folder;
    uint64_t salt; /* what else a profile depends on */
};

/* Fails only for a wrong size. */
bool profile_cache_open(struct profile_cache *cache, const struct console *console,
                        struct error *err);
/* Brings it within its size. Descriptors that are open stay good. */
void profile_cache_close(struct profile_cache *cache);

/* The profile, open for reading; or -1. */
int profile_cache_find(const struct profile_cache *cache, uint64_t key);
/* Keeps a copy of the file if it can. Any thread, and any other process, may do so meanwhile. */
void profile_cache_add(const struct profile_cache *cache, uint64_t key, int fd);
