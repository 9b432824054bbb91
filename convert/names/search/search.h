/*
 * Looking for the files of a recorded binary, on this machine and through debuginfod. A file is
 * taken only if it proves to be of the recorded build. Any thread may search.
 */
#pragma once

#include "convert/names/elf/shared_link.h"
#include "convert/names/search/places.h"
#include "format/profile.h"
#include "format/support/console.h"
#include "format/support/text.h"

/* How a file without a build id may be shown to be the one that was mapped. */
enum file_proof {
    PROOF_NONE,
    PROOF_INODE, /* it is this boot, and the path has not changed since: its inode decides */
    PROOF_TRUST, /* nothing better was recorded, and nothing speaks against it */
};

/* What a recording says of a binary. */
struct recorded_file {
    string_array paths; /* on the recording host */
    struct build_id build_id;
    struct bytes content_hash;
    uint64_t code_hash; /* see elf_code_hash(); 0 if unknown */
    enum file_proof proof;
    struct tape_mapping mapping; /* one of its mappings; zeroed for a kernel */
    const char *given_path;      /* where the user says that it is, or NULL */
    bool offline;                /* not worth a download */
};

/* The caller closes `file`. */
struct search_result {
    struct elf_file *file;
    enum unnamed_cause cause; /* if there is no file */
    char refusal[1024];       /* the first candidate that was refused, and why; or empty */
};

struct searcher;

/* The arguments outlive it. */
struct searcher *searcher_new(const struct image_search *places, const struct console *console);
void searcher_free(struct searcher *searcher);

bool searcher_is_same_boot(const struct searcher *searcher, const struct tape_header *header);
/* perf.data has no boot id. This says that its host has this one's name and kernel release. */
bool searcher_is_same_perf_host(const struct searcher *searcher, const struct tape_header *header);
/* For a mapping without a build id that existed at `time_ns`, whose file is `path`. */
enum file_proof searcher_proof(const struct searcher *searcher, const struct tape_header *header,
                               const struct tape_mapping *mapping, const char *path,
                               uint64_t time_ns);

/* The binary itself, with its code. */
void search_binary(struct searcher *searcher, const struct recorded_file *recorded,
                   struct search_result *result);
/* A file with its DWARF, or failing that with its symbols. `binary` may be NULL. */
void search_debug_file(struct searcher *searcher, const struct recorded_file *recorded,
                       struct elf_file *binary, struct search_result *result);
/* The file that dwz moved part of `debug_file` to. */
void search_shared_file(struct searcher *searcher, struct elf_file *debug_file,
                        const struct shared_link *link, struct search_result *result);

/* Appends the places of a .dwo or .dwp file that was made at `path`, for a binary at `near`. */
void search_list_places(const struct searcher *searcher, const char *path, const char *near,
                        string_array *places);
/* Where perf keeps the file `kind` of a build; NULL if it has no cache. The caller frees it. */
char *search_perf_cache_path(const struct searcher *searcher, const struct build_id *build_id,
                             const char *kind);

struct build_id_text {
    char text[2 * BUILD_ID_MAX_BYTES + 1];
};

struct build_id_text format_build_id(const struct build_id *build_id);

static inline bool recorded_by_perf(const struct tape_header *header)
{
    return starts_with(or_empty(header->recorder), "perf");
}

static inline bool same_build_id(const struct build_id *a, const struct build_id *b)
{
    return a->size && bytes_equal(build_id_bytes(a), build_id_bytes(b));
}
