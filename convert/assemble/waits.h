/* Pairs each thread's switch-outs with its next switch-ins, into samples of the off-CPU event. */
#pragma once

#include "convert/assemble/assembly.h"
#include "convert/resolve/resolver.h"

struct waits;

/* `event` is the profile's row. */
struct waits *waits_new(struct assembly *assembly, const struct indexed_recording *indexed,
                        uint32_t event);
void waits_free(struct waits *waits);

/* Marks come in any order. Their threads and stacks are the profile's rows. */
bool waits_add(struct waits *waits, const struct switch_mark *mark, struct error *err);
/* The same for a sample with RECORD_IS_PLACE. Its stack may be 0. */
bool waits_add_place(struct waits *waits, const struct wait_sample *place, struct error *err);
/* Adds the waits to the profile. */
bool waits_finish(struct waits *waits, struct error *err);
