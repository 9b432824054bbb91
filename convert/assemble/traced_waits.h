/* Joins the samples of an EVENT_WAITS event, of waiters and of wakers, into the profile's waits. */
#pragma once

#include "convert/assemble/assembly.h"
#include "convert/resolve/resolver.h"

struct traced_waits;

/* `event` is the profile's row. */
struct traced_waits *traced_waits_new(struct assembly *assembly,
                                      const struct indexed_recording *indexed, uint32_t event);
void traced_waits_free(struct traced_waits *waits);

/* Samples come in any order. Their threads and stacks are the profile's rows. */
bool traced_waits_add(struct traced_waits *waits, const struct wait_sample *sample,
                      struct error *err);
/* Adds the waits to the profile. No other thread may be at work. */
bool traced_waits_finish(struct traced_waits *waits, struct error *err);
