/* Which binary an inode held, and when: what ties mappings without a build id to the bundle. */
#pragma once

#include "format/support/hash.h"
#include "record/bundle/access/locate.h"
#include "record/bundle/outbox.h"

enum binary_state { BINARY_WAITING, BINARY_WRITTEN, BINARY_DROPPED };

struct binary {
    uint32_t id;
    enum binary_state state;
    struct build_id key; /* its build id or, once that is known, its content's hash */
    uint64_t seen_ns;    /* no earlier than the end of any of its views */
};

/* An inode, for as long as it did not change. */
struct view {
    struct bundle_sighting sighting;
    struct binary *binary;
    uint64_t identity, path_hash; /* the second is 0 once the path may have held an unseen file */
    int64_t changed_ns;
    uint64_t size;
    bool reported;
};

/* A zeroed list is empty. */
struct views {
    ARRAY(struct view) list;
    struct id_map latest; /* by identity: an index, plus 1 */
};

/* `mapping` has a device and an inode. */
void views_add(struct views *views, const struct tape_mapping *mapping,
               const struct file_status *status, struct binary *binary, uint64_t from_ns,
               uint64_t to_ns);
/* NULL if there is none, or its binary was dropped. It moves at the next views_add(). */
struct view *views_latest(const struct views *views, const struct tape_mapping *mapping);
void view_extend(struct view *view, uint64_t to_ns);

/*
 * For a file that could not be opened. Returns true, having extended its view, if it is only one
 * that was seen before and has since been deleted.
 */
bool views_bridge(struct views *views, const struct mapped *mapped);

/* For a binary that turned out to be a copy of another. */
void views_redirect(struct views *views, const struct binary *from, struct binary *to);

/* Writes the sightings of written binaries that are new or were extended. */
void views_report(struct views *views, struct outbox *outbox, uint32_t group);
/* Also drops those of dropped binaries. The rest are reported again. */
void views_forget_before(struct views *views, uint64_t time_ns);
void views_free(struct views *views);
