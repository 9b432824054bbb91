/* The files of one recorded binary, opened when first wanted. Threads may share them. */
#pragma once

#include "convert/bundle/bundle.h"
#include "convert/cache/cache.h"
#include "convert/names/search/search.h"
#include "format/support/once.h"

struct bundled_copy {
    const struct bundle *bundle;
    const struct bundled_file *file;
};

/* What all images share. */
struct image_context {
    const struct console *console;
    const struct image_search *search;
    struct searcher *searcher;
    atomic_uint common_warnings;
    /* Binaries that some recording has in full. For the others, they are like files on disk. */
    ARRAY(struct bundled_copy) full_copies;
};

/* In the order in which they are asked. */
enum file_role { FILE_LOCAL, FILE_BUNDLED, FILE_DEBUG, FILE_ROLE_END };

struct image_files {
    /* Set before the first call below. */
    struct image_context *context;
    const struct tape_header *header;
    const struct bundle *bundle; /* of the same recording as `header`; may be NULL */
    struct recorded_file recorded;
    struct bundled_copy bundled;
    bool optional; /* its absence is no cause for a warning */

    struct once binary_opened, debug_opened;
    struct elf_file *files[FILE_ROLE_END];
    struct elf_file *identity; /* the headers of a binary that was not bundled, or NULL */
    atomic_bool damage_reported[FILE_ROLE_END];
    enum unnamed_cause state;
    uint64_t debug_bias; /* from file offset to address, if there is only the debug file */
    struct once keyed;
    struct cache_key key; /* see file_key.h */
    char *refusal;        /* why a file that was there is not used, or NULL */
};

void image_files_close(struct image_files *files);

/* The path on the recording host. */
const char *image_files_path(const struct image_files *files);
/* The binary, else the debug file, else NULL. Sets `state`. */
struct elf_file *image_files_main(struct image_files *files);
/*
 * The file whose program headers are those that were mapped, or NULL if there is only a debug file.
 */
const struct elf_file *image_files_layout(struct image_files *files);
/* NULL if there is none. Asking for FILE_DEBUG starts the search for it. */
struct elf_file *image_files_get(struct image_files *files, enum file_role role);
/* The first file that holds the section, or NULL. */
struct elf_file *image_files_with(struct image_files *files, const char *section);
/* What the files hold from `address` to the end of its section. */
struct bytes image_files_bytes_at(struct image_files *files, uint64_t address);

/* When the binary was last changed, since the epoch; 0 if that is unknown. */
uint64_t image_files_modified_s(struct image_files *files);

/* The dwz file that `debug_file` refers to, for the caller to close. Warns if it is missing. */
struct elf_file *image_files_open_shared(struct image_files *files, struct elf_file *debug_file);

/* Warns, once for each file, of the damage that reading it has met. True if there is any. */
bool image_files_report_damage(struct image_files *files);
