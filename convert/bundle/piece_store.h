/* Where a bundle's bytes wait: a few in memory, and the rest in scratch files. For any thread. */
#pragma once

#include "format/support/buffer.h"

struct piece_store;

struct stored_piece {
    uint8_t *held; /* for the caller to free, unless it is taken; NULL if it is in the file */
    uint64_t offset, size;
};

struct workspace {
    uint8_t *data;
    int fd; /* of the scratch file that `data` maps, or -1 */
};

struct piece_store *piece_store_new(void);
void piece_store_free(struct piece_store *store);

/* It may take the buffer's memory, and leave it empty. */
bool piece_store_put(struct piece_store *store, struct buffer *bytes, struct stored_piece *piece,
                     struct error *err);

/*
 * `size` zero bytes that last as long as the store. Only `filled_bytes` of them, in `run_count`
 * runs, are going to be written, by piece_store_take(); the rest cost nothing.
 */
bool piece_store_workspace(struct piece_store *store, uint64_t size, uint64_t filled_bytes,
                           size_t run_count, struct workspace *workspace, struct error *err);
/* Moves the piece, without its first `skipped` bytes, to `offset` in the workspace. */
bool piece_store_take(struct piece_store *store, struct stored_piece *piece, uint64_t skipped,
                      const struct workspace *workspace, uint64_t offset, struct error *err);
