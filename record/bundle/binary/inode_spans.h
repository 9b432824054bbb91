/* Which binary an inode held, and when: what ties mappings to the files of the bundle. */
#pragma once

#include "format/support/hash.h"
#include "record/bundle/context/context.h"
#include "record/bundle/opener/locate.h"

enum binary_state { BINARY_UNKNOWN, BINARY_IN_BUNDLE, BINARY_DROPPED };

/* One content, which any number of inodes may hold. */
struct binary {
    uint32_t id;
    enum binary_state state;
    uint8_t digest[BUNDLER_DIGEST_BYTES]; /* once it is in the bundle */
    uint64_t seen_ns;                     /* no earlier than the end of any of its spans */
    bool is_partial;                      /* its copy failed half way */
};

/* An inode, or an ELF file within it, for as long as it did not change. */
struct inode_span {
    struct bundle_sighting sighting;
    struct binary *binary;
    uint64_t identity;
    uint32_t page;      /* of the mapping that it is known by, plus 1; 0 if it is the whole inode */
    uint64_t path_hash; /* 0 once the path may have held an unseen file */
    struct file_status status;
    bool reported;

    /* A file that is mapped again and again stays open a while, and is checked once for many. */
    struct held_file held;
    struct mapped unchecked; /* the last of them; its path is NULL if there is none */
};

/* A zeroed list is empty. */
struct inode_spans {
    ARRAY(struct inode_span *) list;
    struct id_map latest; /* by identity and page: an index, plus 1 */
};

struct inode_span *inode_spans_add(struct inode_spans *spans, const struct tape_mapping *mapping,
                                   const struct file_status *status, struct binary *binary,
                                   uint64_t from_ns, uint64_t to_ns);
/* The inode turned out to be one ELF file, so the span serves for any mapping of it. */
void inode_spans_widen(struct inode_spans *spans, struct inode_span *span);
/* NULL if there is none, or its binary was dropped. */
struct inode_span *inode_spans_latest(const struct inode_spans *spans,
                                      const struct tape_mapping *mapping);
void inode_span_extend(struct inode_span *span, uint64_t to_ns);

/*
 * For a file that could not be opened. Returns true, having extended its span, if it is only one
 * that was seen before and has since been deleted.
 */
bool inode_spans_bridge(struct inode_spans *spans, const struct mapped *mapped);

/* Writes the sightings that are new or were extended, of the binaries that are in the bundle. */
void inode_spans_report(struct inode_spans *spans, struct outbox *outbox, uint32_t group);
/* Also drops those of dropped binaries. The rest are reported again. */
void inode_spans_forget_before(struct inode_spans *spans, struct opener *opener, uint64_t time_ns);
void inode_spans_free(struct inode_spans *spans);
