/*
 * Child processes for work that may hang, or that needs another user's rights. A thread would not
 * do: one that is stuck in a file system keeps the whole recorder from exiting.
 */
#pragma once

#include <sys/types.h>

#include "format/support/error.h"

struct child {
    pid_t pid;  /* 0 if there is none */
    int socket; /* keeps message boundaries */
};

/*
 * Runs `work` in a copy of this process that has no descriptor but `socket`, and then ends it. The
 * copy ignores stop signals, and dies with the calling thread.
 */
bool child_start(struct child *child, const char *name, void (*work)(void *context, int socket),
                 void *context, struct error *err);

/* Whether it waits in the kernel, rather than for a CPU or for SIGCONT. */
bool child_is_asleep(const struct child *child);

/* Kills it, and waits only for a moment. Accepts a zeroed child. */
void child_end(struct child *child);
