/* The recorded programs that generate code, from their first sign of it until they end. */
#pragma once

#include "record/bundle/desk.h"
#include "record/bundle/inbox.h"

struct runtimes;

struct runtimes *runtimes_new(const struct desk *desk);
void runtimes_free(struct runtimes *runtimes);

void runtimes_see(struct runtimes *runtimes, const struct notice *notice);

/* Writes what their files have gained. Unless `completely`, some may wait for a later call. */
void runtimes_follow(struct runtimes *runtimes, bool completely);

/* With --jvm, makes every JVM due for a map. */
void runtimes_want_maps(struct runtimes *runtimes);
/* Asks the JVMs that are due, and takes answers. True while one is being asked or waits its turn.
 */
bool runtimes_ask_jvms(struct runtimes *runtimes);
