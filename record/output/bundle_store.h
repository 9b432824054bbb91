/* The bundle's chunks in an unlinked file, from which each new tape file gets its copy. */
#pragma once

#include "record/output/tape_file.h"

struct bundle_store;

struct bundle_store *bundle_store_new(struct error *err);
void bundle_store_free(struct bundle_store *store);

bool bundle_store_add(struct bundle_store *store, uint32_t group, struct bytes chunk,
                      struct error *err);
/* The chunks that `group` has now are of no use after `segment`. */
void bundle_store_forget(struct bundle_store *store, uint32_t group, uint32_t segment);
/* Drops what is of no use from `segment` on. */
bool bundle_store_prune(struct bundle_store *store, uint32_t segment, struct error *err);
bool bundle_store_replay(struct bundle_store *store, struct tape_file *file, struct error *err);

uint64_t bundle_store_bytes(const struct bundle_store *store);
uint64_t bundle_store_dropped_bytes(const struct bundle_store *store);
