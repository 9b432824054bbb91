/* Syncs files on a thread of its own, because a sync can take seconds and chunks must go on. */
#pragma once

#include "format/support/error.h"

struct syncer;

struct syncer *syncer_new(struct error *err);
/* Waits for what was asked. */
void syncer_free(struct syncer *syncer);

/* Has `fd` synced soon; the caller may close it at once. Waits only if many are pending. */
void syncer_add(struct syncer *syncer, int fd);
bool syncer_is_idle(struct syncer *syncer);
void syncer_wait(struct syncer *syncer);
/* The errno of the first sync that failed, or 0. */
int syncer_failure(struct syncer *syncer);
