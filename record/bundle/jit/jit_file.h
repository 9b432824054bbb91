/* Having a perf map or a jitdump copied into the bundle, while it grows. */
#pragma once

#include "record/bundle/context/context.h"

struct jit_file {
    struct bundle_file about; /* its id, which is also its group, is 0 until something is written */
    struct held_file held;
    struct jit_position position;
    int64_t modified_ns; /* when it was last copied to its end */
    uint64_t quiet_ns;   /* a time at which it held nothing that is not copied; or 0 */
    uint64_t grew_ns;
};

/* For all of these, `held` is open and its status is up to date. */

/* Writes what is new, a few MiB at a time unless `completely`. Its status is from after
 * `looked_ns`. */
bool jit_file_follow(struct jit_file *file, const struct bundle_context *context,
                     uint64_t looked_ns, bool completely, struct error *err);
/* Takes what the file holds now to be another program's. */
bool jit_file_skip(struct jit_file *file, const struct bundle_context *context, struct error *err);
/* Writes all of it as a new file of the bundle, which replaces the last. */
bool jit_file_copy(struct jit_file *file, const struct bundle_context *context, struct error *err);

/* Closes it, and keeps it out of later rotated files. Leaves `about` for the next. */
void jit_file_end(struct jit_file *file, const struct bundle_context *context);
