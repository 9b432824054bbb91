/*
 * A precise event tells the very instruction that caused it, but the kernel takes the stack only at
 * the interrupt, some instructions later. By then the thread may have made a call, or returned.
 */
#pragma once

#include "convert/resolve/sites.h"

/* Makes `stack`, which has at least one frame, start at the event's own location. */
void skid_undo(const struct sites *sites, struct unwind_tables *tables, uint32_t event_location,
               struct unwound *stack);
