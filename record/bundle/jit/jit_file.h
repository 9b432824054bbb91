/* Copying a perf map or a jitdump into the bundle, while it grows. */
#pragma once

#include "record/bundle/desk.h"

enum { JIT_TAIL_BYTES = 64 };

struct jit_file {
    struct bundle_file about; /* its id, which is also its group, is 0 until something is written */
    struct held_file held;
    uint64_t done_bytes;
    /* The end of what is done. If the file no longer has it there, it was written anew. */
    uint8_t tail[JIT_TAIL_BYTES];
    size_t tail_bytes;
};

/* For all of these, `held` is open and its status is up to date. */

/* Writes what is new, a few MiB at a time unless `completely`. */
bool jit_file_follow(struct jit_file *file, const struct desk *desk, bool completely,
                     struct error *err);
/* Takes what the file holds now to be another program's. */
bool jit_file_skip(struct jit_file *file, const struct desk *desk, struct error *err);
/* Writes all of it as a new file of the bundle, which replaces the last. */
bool jit_file_copy(struct jit_file *file, const struct desk *desk, struct error *err);

/* Closes it, and keeps it out of later rotated files. Leaves `about` for the next. */
void jit_file_end(struct jit_file *file, const struct desk *desk);
