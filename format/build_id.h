/* The id that a linker gives to a binary. */
#pragma once

#include "format/support/buffer.h"

/* Longer ids are kept by their first bytes. */
enum { BUILD_ID_MAX_BYTES = 32 };

struct build_id {
    uint8_t size; /* 0: there is none */
    uint8_t data[BUILD_ID_MAX_BYTES];
};

static inline struct build_id build_id_from(struct bytes bytes)
{
    struct build_id id = {.size = (uint8_t)MIN(bytes.size, BUILD_ID_MAX_BYTES)};

    if (id.size)
        memcpy(id.data, bytes.data, id.size);
    return id;
}

static inline struct bytes build_id_bytes(const struct build_id *id)
{
    return (struct bytes){id->data, id->size};
}
