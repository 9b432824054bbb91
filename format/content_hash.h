/* What identifies a file by its content: the XXH64 of all its bytes, and then their number. */
#pragma once

#define XXH_STATIC_LINKING_ONLY /* for the size of the state */
#include <xxhash.h>

#include "format/support/buffer.h"

/* A zeroed hasher has seen nothing. */
struct content_hasher {
    XXH64_state_t state;
    uint64_t size;
};

void content_hasher_add(struct content_hasher *hasher, struct bytes piece);
/* Appends the 16 bytes of the hash. */
void content_hasher_finish(const struct content_hasher *hasher, struct buffer *hash);

/* The same for content that is at hand in one piece. */
void content_hash_of(struct bytes content, struct buffer *hash);
