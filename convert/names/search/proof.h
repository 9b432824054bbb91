/* Whether a file on this machine is the one that a recording saw. */
#pragma once

#include "convert/names/search/search.h"

/* Each fails with what is wrong with the file, in words that follow its path. */
bool prove_build_id(const struct elf_file *file, const struct build_id *build_id,
                    struct error *err);
/* By build id, else by content, else by `recorded->proof`. */
bool prove_recorded(const struct elf_file *file, const struct recorded_file *recorded,
                    struct error *err);

/* Whether the file at `path` was last changed before the recording's `time_ns`. */
bool unchanged_since(const char *path, const struct tape_header *header, uint64_t time_ns);
