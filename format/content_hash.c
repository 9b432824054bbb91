#include "format/content_hash.h"

void content_hasher_add(struct content_hasher *hasher, struct bytes piece)
{
    if (!hasher->size)
        XXH64_reset(&hasher->state, 0);
    XXH64_update(&hasher->state, piece.data, piece.size);
    hasher->size += piece.size;
}

void content_hasher_finish(const struct content_hasher *hasher, struct buffer *hash)
{
    buffer_put_u64(hash, hasher->size ? XXH64_digest(&hasher->state) : XXH64(NULL, 0, 0));
    buffer_put_u64(hash, hasher->size);
}

void content_hash_of(struct bytes content, struct buffer *hash)
{
    struct content_hasher hasher = {0};

    content_hasher_add(&hasher, content);
    content_hasher_finish(&hasher, hash);
}
