/*
 * For code that it compiled before the agent came, HotSpot knows the inlined methods only at calls
 * and polls. Giving an instruction those of the next such place would often name a method that has
 * no part in it. This finds the frames that can be vouched for.
 */
#pragma once

#include "convert/jit/code.h"

/* The scope of an offset that lies in `code->scopes->ranges.items[range]`; 0 if none is known. */
uint32_t hotspot_scope_at(const struct jit_code *code, uint64_t offset, size_t range);
