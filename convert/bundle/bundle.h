/* The files that a recording brought with it, put together from its bundle chunks. */
#pragma once

#include "format/bundle.h"
#include "format/chunk.h"

enum { BUNDLE_MAX_CHUNK_TABLE_BYTES = 128 << 20, BUNDLE_MAX_PIECES = 1 << 20 };

struct bundle;

/* A run of a file's bytes. Runs are in order. Holes in a JIT file are damage or were left out. */
struct bundled_run {
    uint64_t offset, size;
    uint64_t time_ns;  /* the file had it by then */
    uint64_t after_ns; /* and not yet then; 0 if unknown */
};

/* For an ELF file, the last two are only certain once bundle_content() has been called. */
struct bundled_file {
    struct bundle_file about;
    ARRAY(struct bundled_run) runs;
    bool whole; /* no piece is missing */
};

struct bundle *bundle_new(void);
void bundle_free(struct bundle *bundle);

/* Takes chunks in any order. After bundle_finish() the bundle is immutable, and may be shared. */
bool bundle_add_chunk(struct bundle *bundle, struct bytes payload, struct error *err);
/* Takes a chunk without unpacking it, if it only continues an ELF file. `fd` must stay open. */
bool bundle_defer_chunk(struct bundle *bundle, int fd, const struct chunk *chunk);
void bundle_finish(struct bundle *bundle);

size_t bundle_file_count(const struct bundle *bundle);
const struct bundled_file *bundle_file_at(const struct bundle *bundle, size_t index);

struct mapped_file {
    const struct bundled_file *file; /* a BUNDLE_ELF or a BUNDLE_IDENTITY; or NULL */
    uint64_t elf_offset; /* where it starts in what was mapped, which may be an archive */
};

/* What is certainly behind a mapping that existed at `time_ns`. It need not be whole. */
struct mapped_file bundle_file_for(const struct bundle *bundle, const struct tape_mapping *mapping,
                                   uint64_t time_ns);
/* The BUNDLE_DEBUG file that goes with `elf`, or NULL. */
const struct bundled_file *bundle_debug_file_for(const struct bundle *bundle,
                                                 const struct bundled_file *elf);
/* The BUNDLE_DEBUG file with this build id, as a .gnu_debugaltlink names one, or NULL. */
const struct bundled_file *bundle_debug_file_with(const struct bundle *bundle,
                                                  const struct build_id *build_id);

/* Whether no byte of this range is in a hole. */
bool bundled_file_has(const struct bundled_file *file, uint64_t offset, uint64_t size);

/* A file's bytes, with zeros in its holes. They last as long as the bundle. Any thread may ask. */
bool bundle_content_on_threads(const struct bundle *bundle, const struct bundled_file *file,
                               size_t jobs, struct bytes *content, struct error *err);

static inline bool bundle_content(const struct bundle *bundle, const struct bundled_file *file,
                                  struct bytes *content, struct error *err)
{
    return bundle_content_on_threads(bundle, file, 1, content, err);
}

/* By address, with sizes, and only those near sampled addresses. */
const struct bundle_symbol *bundle_kernel_symbols(const struct bundle *bundle, size_t *count);
const struct bundle_omission *bundle_omissions(const struct bundle *bundle, size_t *count);
/* Why the recorder left out the file behind a mapping, whose plain `path` that is; or NULL. */
const struct bundle_omission *bundle_omission_for(const struct bundle *bundle,
                                                  const struct tape_mapping *mapping,
                                                  const char *path);
