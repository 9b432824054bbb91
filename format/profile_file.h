/* A profile on disk: sample chunks, the code, the tables, and a chunk that says all is there. */
#pragma once

#include "format/input_file.h"
#include "format/profile.h"

enum profile_kind { PROFILE_START = 1, PROFILE_SAMPLES, PROFILE_TABLES, PROFILE_END, PROFILE_CODE };

/* "data.profile" for "folder/data.zst" or "data.zst.gz". The caller frees it. */
char *profile_name_for(const char *recording) NEVER_NULL;

struct profile_writer;

/*
 * `id` stands for the recordings in the profile. Nothing appears at `path` until the commit, which
 * moves a file that is not a profile with the same id to PATH.old. `fingerprint` is that of the
 * files that it is made from, or 0.
 */
struct profile_writer *profile_writer_open(const char *path, uint64_t id, uint64_t fingerprint,
                                           struct error *err);
/* Discards what was not committed. */
void profile_writer_free(struct profile_writer *writer);

/* Appends to `out` the chunk for the `sequence`th block, from 0. Any thread may call it. */
void profile_writer_pack(const struct profile_writer *writer, struct chunk_packer *packer,
                         uint32_t sequence, const struct sample_block *block, struct buffer *out);
/* Writes what profile_writer_pack() made; one thread at a time. */
bool profile_writer_put(struct profile_writer *writer, struct bytes chunks, struct error *err);
/* Packs the tables on up to `jobs` threads; the file is the same for any number. */
bool profile_writer_commit(struct profile_writer *writer, const struct profile *profile,
                           uint32_t block_count, size_t jobs, struct error *err);

struct profile_reader;

/*
 * Loads and validates the tables into `profile`, which the caller frees, even after a failure.
 * `path` may be "-". For a file that is no whole profile, the error says what it is and what to do.
 */
struct profile_reader *profile_reader_open(const char *path, struct profile *profile,
                                           struct error *err);
/* The same for a file that is open, which the reader closes, also after a failure. */
struct profile_reader *profile_reader_take(struct input_file *file, struct profile *profile,
                                           struct error *err);
/* The same, and quicker, for one who needs no function's `code`. */
struct profile_reader *profile_reader_skim(struct input_file *file, struct profile *profile,
                                           struct error *err);
void profile_reader_free(struct profile_reader *reader);

/* As given to profile_writer_open(); 0 in version 1. */
uint64_t profile_reader_fingerprint(const struct profile_reader *reader);
size_t profile_reader_block_count(const struct profile_reader *reader);

/*
 * Reads one block's `columns`. Its threads, stacks and events are rows of the tables, never 0.
 * Threads may read at once, each with its own unpacker and block.
 */
bool profile_reader_block(const struct profile_reader *reader, size_t index, unsigned columns,
                          struct chunk_unpacker *unpacker, struct sample_block *block,
                          struct error *err);
