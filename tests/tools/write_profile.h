/* Writing a profile whose samples are all in memory. */
#pragma once

#include "format/profile.h"

/* `samples` may be any number, and are cut into blocks of `block_size`. */
bool write_whole_profile(const char *path, const struct profile *profile,
                         const struct sample_block *samples, size_t block_size, struct error *err);
