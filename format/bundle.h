/* What a bundle chunk holds: the files that give names, in pieces, and kernel symbols. */
#pragma once

#include "format/wire.h"

enum bundle_file_kind {
    BUNDLE_ELF,      /* a well-formed ELF file with the wanted parts of a mapped one, or the vdso */
    BUNDLE_DEBUG,    /* the same for its separate debug file */
    BUNDLE_PERF_MAP, /* grows */
    BUNDLE_JITDUMP,  /* grows */
    BUNDLE_JVM_MAP,  /* a perf map that is whole at `time_ns` */
};

struct bundle_file {
    uint32_t id;
    enum bundle_file_kind kind;
    char *path;
    uint64_t time_ns; /* when it was opened */
    struct build_id build_id;
    struct buffer content_hash; /* of the whole original, if it has no build id */
    uint32_t major, minor;      /* as in its mapping */
    uint64_t inode;
    uint64_t changed_ns; /* its ctime; 0 if before the clock's 0 */
    uint64_t modified_s; /* its mtime, since the epoch */
    uint64_t size;       /* of all its pieces; 0 for a file that grows */
    uint32_t pid;        /* of the process that generated the code */
};

struct bundle_piece {
    uint32_t file;
    uint64_t offset;
    uint64_t time_ns; /* when it was read */
    struct buffer data;
};

struct bundle_symbol {
    uint64_t address, size;
    char *name;
    char *module; /* "" in the kernel itself */
};

struct bundle_omission {
    char *path;
    char *reason;
};

struct tape_bundle {
    ARRAY(struct bundle_file) files;
    ARRAY(struct bundle_piece) pieces;
    ARRAY(struct bundle_symbol) kernel_symbols;
    ARRAY(struct bundle_omission) omissions;
};

extern const struct wire_schema tape_bundle_schema;
