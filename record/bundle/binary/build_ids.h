/* Build ids for a snapshot's mappings, which a tape without a bundle needs to find its binaries. */
#pragma once

#include "format/tape.h"

/* It serves one thread, and has a child process. */
struct build_id_cache;

struct build_id_cache *build_id_cache_new(void);
void build_id_cache_free(struct build_id_cache *cache);

/* Leaves out those that are not certain. A mount that hangs costs three seconds, once. */
void build_ids_fill(struct build_id_cache *cache, struct tape_process *process);
