/*
 * The files that rec has closed and not yet deleted. Each gets a second link in a folder of ours,
 * so that it lasts until the next update, however long the user pauses.
 */
#pragma once

#include "format/support/buffer.h"

struct recent_tape {
    char *path; /* of the link */
    uint32_t segment;
};

/* The caller sets the folders, which exist, and zeroes the rest. */
struct recent_tapes {
    const char *rec_folder, *own_folder;
    ARRAY(struct recent_tape) list; /* the oldest first */
};

/* Returns whether there is a new one. */
bool recent_tapes_update(struct recent_tapes *tapes, bool rec_has_ended);
void recent_tapes_free(struct recent_tapes *tapes);

/* Joins them into one tape, which has each binary once. An existing file is never replaced. */
bool recent_tapes_save(const struct recent_tapes *tapes, char **path, uint64_t *samples,
                       struct error *err);
