/* The recorded programs that generate code, from their first sign of it until they end. */
#pragma once

#include "record/bundle/context/context.h"
#include "record/bundle/inbox/inbox.h"

struct jit_processes;

struct jit_processes *jit_processes_new(const struct bundle_context *context);
void jit_processes_free(struct jit_processes *processes);

void jit_processes_see(struct jit_processes *processes, const struct notice *notice);

/* Writes what their files have gained. Unless `completely`, some may wait for a later call. */
void jit_processes_follow(struct jit_processes *processes, bool completely);

/*
 * Looks for new lines where they are likely, since the looks date them. False if that is nowhere.
 */
bool jit_processes_watch_maps(struct jit_processes *processes);

/* Makes every process that may be asked due for a map. */
void jit_processes_want_maps(struct jit_processes *processes);
/* At the stop: undoes what rec has asked of them, and removes the files that it has caused. */
void jit_processes_leave(struct jit_processes *processes);
/* Asks those that are due, and takes answers. True while one is being asked. */
bool jit_processes_ask(struct jit_processes *processes);
