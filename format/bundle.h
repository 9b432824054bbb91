/* What a bundle chunk holds: the files that give names, in pieces, and kernel symbols. */
#pragma once

#include "format/tape.h"

/* How much of each file is bundled. With none, it is only identified, so that conv can find it. */
enum bundle_level { BUNDLE_LEVEL_NONE, BUNDLE_LEVEL_SYMBOLS, BUNDLE_LEVEL_FULL };

enum bundle_file_kind {
    BUNDLE_ELF,      /* a mapped ELF file or a vdso; unwanted sections are NOBITS and holes */
    BUNDLE_DEBUG,    /* the same for its separate debug file */
    BUNDLE_PERF_MAP, /* grows */
    BUNDLE_JITDUMP,  /* grows */
    BUNDLE_JVM_MAP,  /* a perf map that is whole at `time_ns` */
    BUNDLE_IDENTITY, /* of an ELF file that is not bundled: its ELF header and program headers */
};

/* Each chunk with pieces of a file repeats this, and an ELF file's headers, so it stands alone. */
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
    uint64_t size;       /* the bytes that its pieces cover if none is lost; 0 if it grows */
    uint32_t pid;        /* of the process that generated the code */
    bool reduced;        /* parts were left out, so its segments hold no code */
    bool from_jvm;
    bool keeps_frame_pointer; /* the JVM is known to run with -XX:+PreserveFramePointer */
    struct buffer digest;     /* files with the same one have the same copy. Empty in version 1 */
    uint64_t code_hash;       /* see elf_code_hash(); 0 if unknown */
    uint32_t binary;          /* of a debug file: the id of the file that it was found for */
};

/*
 * Ties mappings to a file: those of this device and inode that existed between these times had its
 * content. The vdso has device 0, and its class, 32 or 64, for an inode.
 */
struct bundle_sighting {
    uint32_t file;
    uint32_t major, minor;
    uint64_t inode;
    uint64_t from_ns, to_ns;
    /* Where the ELF file lies in the inode, as in a zip archive. A size of 0 means all of it. */
    uint64_t elf_offset, elf_size;
};

struct bundle_piece {
    uint32_t file;
    uint64_t offset;
    uint64_t time_ns; /* the file had these bytes by then */
    struct buffer data;
    uint64_t after_ns; /* a file that grows had none of them then; 0 if unknown */
};

struct bundle_symbol {
    uint64_t address, size;
    char *name;
    char *module; /* "" in the kernel itself */
};

struct bundle_omission {
    char *path;
    char *reason;
    bool rewritten;        /* its inode no longer holds what was mapped, whatever its times say */
    uint32_t major, minor; /* of the mapping, if it is of a mapped file */
    uint64_t inode;
};

struct tape_bundle {
    ARRAY(struct bundle_file) files;
    ARRAY(struct bundle_piece) pieces;
    ARRAY(struct bundle_symbol) kernel_symbols;
    ARRAY(struct bundle_omission) omissions;
    ARRAY(struct bundle_sighting) sightings;
};

extern const struct wire_schema tape_bundle_schema, bundle_file_schema, bundle_sighting_schema;

/* A sighting with only the device and inode by which `mapping` is looked up. */
struct bundle_sighting bundle_sighting_of(const struct tape_mapping *mapping);
