/* Whether a file on this machine is the one that a recording saw. */
#pragma once

#include "convert/names/search/search.h"

/* Each fails with what is wrong with the file, in words that follow its path. */
bool prove_build_id(const struct elf_file *file, const struct build_id *build_id,
                    struct error *err);
/* Whether `mapping` fits a segment of the file. */
bool prove_layout(const struct elf_file *file, const struct tape_mapping *mapping,
                  struct error *err);
/* By build id and code, else by content, else by `recorded->proof`. */
bool prove_recorded(const struct elf_file *file, const struct recorded_file *recorded,
                    struct error *err);

/* Whether the file at `path` was last changed before the recording's `time_ns`. */
bool unchanged_since(const char *path, const struct tape_header *header, uint64_t time_ns);

/* Whether a debug file has its code where the binary has. Either may lack the code's bytes. */
bool prove_same_addresses(const struct elf_file *file, const struct elf_file *binary,
                          struct error *err);

/* Whether the file calls no function otherwise than `copy`, which is from the tape, does. */
bool prove_same_names(struct elf_file *file, struct elf_file *copy, struct error *err);
