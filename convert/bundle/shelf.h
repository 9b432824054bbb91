/* Where a bundle's bytes wait, in scratch files rather than in memory. One thread at a time. */
#pragma once

#include "format/support/buffer.h"

struct shelf;

struct shelf *shelf_new(void);
void shelf_free(struct shelf *shelf);

bool shelf_put(struct shelf *shelf, struct bytes bytes, uint64_t *offset, struct error *err);
bool shelf_get(struct shelf *shelf, uint64_t offset, void *data, size_t size, struct error *err);

/*
 * `size` zero bytes that last as long as the shelf. Only `filled_bytes` of them, in `run_count`
 * runs, are going to be written, by shelf_get(); the rest cost nothing.
 */
uint8_t *shelf_workspace(struct shelf *shelf, uint64_t size, uint64_t filled_bytes,
                         size_t run_count, struct error *err);
