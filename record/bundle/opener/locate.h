/* Finding the very file behind a mapping, wherever the process lives and whatever came since. */
#pragma once

#include "format/proc_maps.h"
#include "record/bundle/opener/opener.h"

enum { FAMILY_SIZE = 4 };

/* A mapping, and who had it. */
struct mapped {
    struct tape_mapping mapping;
    uint64_t time_ns;             /* when it existed */
    uint64_t made_after_ns;       /* `time_ns`, unless it comes from a snapshot */
    uint32_t family[FAMILY_SIZE]; /* the process, then its ancestors as far as they are known */
};

static inline bool is_from_snapshot(const struct mapped *mapped)
{
    return mapped->made_after_ns != mapped->time_ns;
}

/* Tries the process's own links to the file, and then its path. Takes only the mapped inode. */
bool locate_mapped_file(struct opener *opener, const struct mapped *mapped, struct held_file *file,
                        struct error *err);

/* Tries `path` in the process's root or, if that is gone, an ancestor's; and in the recorder's. */
bool locate_by_path(struct opener *opener, const struct mapped *mapped, const char *path,
                    struct held_file *file, struct error *err);

/*
 * For a file that was found by its inode: the time from which it has certainly held what it holds
 * now. Fails if that is after the mapping's time, with `err->code` ESTALE if the file's own times
 * would not show it.
 */
bool inode_content_since(const struct mapped *mapped, const struct file_status *status,
                         uint64_t *since_ns, struct error *err);

/* Whether the process still has a file at the mapping's address. */
bool is_still_mapped(const struct mapped *mapped);

/* The pid or, once the main thread has exited, a thread that /proc still shows the root of. */
uint32_t live_task_of(uint32_t pid);

/* A hash of the mapping's device and inode. */
uint64_t mapping_identity(const struct tape_mapping *mapping);
