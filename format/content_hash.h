/* What stands for a missing build id: the XXH64 of a whole file, and then its size. */
#pragma once

#include "format/support/buffer.h"

enum { CONTENT_STRIPE_BYTES = 32 };

/* A zeroed hasher has seen nothing. */
struct content_hasher {
    uint64_t lanes[4];
    uint64_t size;
    uint8_t tail[CONTENT_STRIPE_BYTES];
};

/* Every piece but the last is a multiple of CONTENT_STRIPE_BYTES. */
void content_hasher_add(struct content_hasher *hasher, struct bytes piece);
/* Appends the 16 bytes of the hash. */
void content_hasher_finish(const struct content_hasher *hasher, struct buffer *hash);
