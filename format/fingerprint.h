/*
 * Tells whether a profile was made from some files as they are now, without reading them through.
 */
#pragma once

#include "format/support/array.h"

/*
 * A hash of each file's size, first bytes and last bytes, for any order of the files. A recording
 * begins with its id and only grows, so these tell one from another. 0 if one of the paths is no
 * regular file that can be read.
 */
uint64_t fingerprint_of_files(const string_array *paths);
