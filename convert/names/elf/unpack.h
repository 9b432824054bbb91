/* The compressions that ELF files use. Memory follows the data, and not the size that it claims. */
#pragma once

#include "format/support/buffer.h"

/* The values of ch_type. */
enum { UNPACK_ZLIB = 1, UNPACK_ZSTD = 2 };

/* Each fills `out`, which is empty at first, and again after a failure. */
bool unpack_exactly(uint32_t method, struct bytes packed, uint64_t size, struct buffer *out);
bool unpack_xz(struct bytes packed, struct buffer *out);
