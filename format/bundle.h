/* What a bundle chunk holds: the files that give names, in pieces, and kernel symbols. */
#pragma once

#include "format/tape.h"

enum bundle_file_kind {
    BUNDLE_ELF,      /* a mapped ELF file or a vdso; unwanted sections are NOBITS and holes */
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
    struct buffer content_hash; /* if it has no build id; a debug file has its binary's */
    uint32_t major, minor;      /* as in its mapping */
    uint64_t inode;
    uint64_t changed_ns; /* its ctime; 0 if before the clock's 0 */
    uint64_t modified_s; /* its mtime, since the epoch */
    uint64_t size;       /* of all its pieces; 0 for a file that grows */
    uint32_t pid;        /* of the process that generated the code */
    bool reduced;        /* parts were left out, so its segments hold no code */
    bool from_jvm;
    bool keeps_frame_pointer; /* the JVM is known to run with -XX:+PreserveFramePointer */
};

/*
 * Ties mappings without a build id to a file: those of this device and inode that existed between
 * these times had its content. The vdso has device 0, and its class, 32 or 64, for an inode.
 */
struct bundle_sighting {
    uint32_t file;
    uint32_t major, minor;
    uint64_t inode;
    uint64_t from_ns, to_ns;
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
    bool rewritten; /* its inode no longer holds what was mapped, whatever its times say */
};

struct tape_bundle {
    ARRAY(struct bundle_file) files;
    ARRAY(struct bundle_piece) pieces;
    ARRAY(struct bundle_symbol) kernel_symbols;
    ARRAY(struct bundle_omission) omissions;
    ARRAY(struct bundle_sighting) sightings;
};

extern const struct wire_schema tape_bundle_schema;

/* A sighting with only the device and inode by which `mapping` is looked up. */
struct bundle_sighting bundle_sighting_of(const struct tape_mapping *mapping);
