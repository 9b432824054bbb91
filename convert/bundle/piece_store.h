/* Where a bundle's bytes wait, in scratch files rather than in memory. One thread at a time. */
#pragma once

#include "format/support/buffer.h"

struct piece_store;

struct piece_store *piece_store_new(void);
void piece_store_free(struct piece_store *store);

bool piece_store_put(struct piece_store *store, struct bytes bytes, uint64_t *offset,
                     struct error *err);
bool piece_store_get(struct piece_store *store, uint64_t offset, void *data, size_t size,
                     struct error *err);

/*
 * `size` zero bytes that last as long as the store. Only `filled_bytes` of them, in `run_count`
 * runs, are going to be written, by piece_store_get(); the rest cost nothing.
 */
uint8_t *piece_store_workspace(struct piece_store *store, uint64_t size, uint64_t filled_bytes,
                               size_t run_count, struct error *err);
