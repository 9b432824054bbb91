/* Build ids for a snapshot's mappings, where no bundle ties them to their files. */
#pragma once

#include "format/tape.h"

struct build_id_cache;

struct build_id_cache *build_id_cache_new(void);
void build_id_cache_free(struct build_id_cache *cache);

/* Leaves an id empty unless it comes from the very file that is mapped. It may block. */
void build_ids_fill(struct build_id_cache *cache, struct tape_process *process);
