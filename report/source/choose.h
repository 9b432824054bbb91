/* Which files a report reads. */
#pragma once

#include "format/chunk.h"
#include "format/support/console.h"

/* False if nothing is at `path`. Anything but a regular file is FILE_OTHER, and is not read. */
bool file_kind_at(const char *path, enum file_kind *kind);

/*
 * Appends the newest profile in `folder` to `paths`, or its data.zst if that is newer still. Says
 * if other profiles were passed over, or if another tape is newer. `base`, which may be NULL, is
 * never chosen.
 */
bool choose_in_folder(const char *folder, const char *base, const struct console *console,
                      string_array *paths, struct error *err);

/* The same if `operand` is a folder; anything else is appended as it is. */
bool choose_profile(const char *operand, const char *base, const struct console *console,
                    string_array *paths, struct error *err);

/* OProfile's names for a profile, and for the one that conv moved aside for it. */
enum session { SESSION_CURRENT = 1 << 0, SESSION_PREVIOUS = 1 << 1 };

/* Replaces each of `paths` by the files that the mask `sessions` asks for. */
bool choose_sessions(unsigned sessions, string_array *paths, struct error *err);

/* Whether `word` is meant as a profile. Programs and folders often have a function's name. */
bool names_profile(const char *word);
