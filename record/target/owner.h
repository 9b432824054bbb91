/* Whose a process is. */
#pragma once

#include "format/support/units.h"

struct owner {
    uint32_t pid, inner_pid;
    uint32_t uids[4]; /* real, effective, saved, and for files */
    uint32_t effective_gid;
    uint64_t caught_signals; /* bit 0 is signal 1 */
};

/* `process_folder` is /proc/PID. */
bool owner_read(int process_folder, uint32_t pid, struct owner *owner);
