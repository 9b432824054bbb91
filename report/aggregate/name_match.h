/* Matching the images and functions of two builds by what stays the same between them. */
#pragma once

#include "format/profile.h"

struct name_match;

struct name_match *name_match_new(const struct profile *before, const struct profile *after);
void name_match_free(struct name_match *match);

/* The name that a row of either profile is matched under. */
const char *name_match_image(const struct name_match *match, const struct profile *profile,
                             uint32_t image);
const char *name_match_function(const struct name_match *match, const struct profile *profile,
                                uint32_t function);

/* Two checkouts have one source file at paths that differ only at the start. */
const char *name_match_file(const struct name_match *match, const struct profile *profile,
                            uint32_t file);

/* Appends `name` without the parts that compilers and runtimes number anew in each build or run. */
void put_stable_name(struct buffer *out, const char *name);
