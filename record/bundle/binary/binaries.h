/*
 * The mapped files of a recording. Each is opened at first sight, so that nothing can take it away,
 * and copied in its turn, once for each content.
 */
#pragma once

#include "record/bundle/context/context.h"
#include "record/bundle/opener/locate.h"

struct binaries;

struct binaries *binaries_new(const struct bundle_context *context);
/* None may be waiting. */
void binaries_free(struct binaries *binaries);

/* Whether another file may be opened before one is copied. */
bool binaries_have_room(const struct binaries *binaries);
void binaries_see(struct binaries *binaries, const struct mapped *mapped);

bool binaries_are_waiting(const struct binaries *binaries);
/* Copies a little of the most urgent file. */
void binaries_step(struct binaries *binaries);
/* Lists all that are waiting as left out. */
void binaries_give_up(struct binaries *binaries, const struct error *cause);

/* Writes new sightings and omissions, and returns the number of files that are left out. */
uint64_t binaries_report(struct binaries *binaries);
/* Later rotated files go without what has not been seen since then. None may be waiting. */
void binaries_forget_before(struct binaries *binaries, uint64_t time_ns);
