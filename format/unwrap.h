/* Takes gzip or zstd off a file. */
#pragma once

#include "format/chunk.h"

/* Whether content of this kind is a recording or a profile, or may hold one. */
bool unwrap_is_worthwhile(enum file_kind kind);

/*
 * Writes what `from` holds to the scratch file `to`. `wrapping` is FILE_ZSTD or FILE_GZIP. Stops,
 * and succeeds, where the wrapping is cut or damaged, or once the content proves not worthwhile.
 */
bool unwrap_copy(int from, enum file_kind wrapping, int to, struct error *err);
