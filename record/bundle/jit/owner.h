/* Whose a process is, and so which JIT files can be its own. */
#pragma once

#include "record/bundle/access/courier.h"

struct owner {
    uint32_t pid, inner_pid;
    uint32_t uids[4]; /* real, effective, saved, and for files */
    uint32_t effective_gid;
    uint64_t caught_signals; /* bit 0 is signal 1 */
};

/* `process_folder` is /proc/PID. */
bool owner_read(int process_folder, uint32_t pid, struct owner *owner);

/* Anyone can plant a file in /tmp, or a hard link there to one that they may not read. */
bool owner_made(const struct owner *owner, const struct file_status *file, struct error *err);
