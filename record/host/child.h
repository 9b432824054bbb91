/*
 * Child processes for work that may hang, or that needs another user's rights. A thread would not
 * do: one that is stuck in a file system keeps the whole recorder from exiting.
 */
#pragma once

#include <sys/types.h>

#include "format/support/error.h"

struct child {
    pid_t pid; /* 0 if there is none */
    int socket;
};

/*
 * Runs `work` in a copy of this process that has no descriptor but `socket`, which keeps message
 * boundaries, and then ends it. The copy ignores stop signals, and dies with the calling thread.
 */
bool child_start(struct child *child, const char *name, void (*work)(void *context, int socket),
                 void *context, struct error *err);

/*
 * Starts this program anew, with `name` for its only argument and a stream socket for its standard
 * input. It has none of this process's memory or environment, and all signals are blocked.
 */
bool child_start_afresh(struct child *child, const char *name, struct error *err);
/* For the child: closes every other descriptor. */
void child_keep_only_as_input(int fd);

enum child_state { CHILD_RUNNING, CHILD_ASLEEP, CHILD_STOPPED };

/*
 * Waits until its socket can be read. Gives up, and sets `*state`, once the child has been asleep
 * or stopped for 3 s, or for 0.2 s while `*hurry` is set. A child that runs or waits for a CPU gets
 * 30 s, so that a busy host does not look like a hung mount.
 */
bool child_await_word(const struct child *child, const _Atomic bool *hurry,
                      enum child_state *state);

/* One byte, with a descriptor unless `fd` is -1. Sending never waits. */
bool send_token(int socket, char token, int fd);
bool receive_token(int socket, char *token, int *fd);

/* Kills it, and waits only for a moment. Accepts a zeroed child. */
void child_end(struct child *child);
