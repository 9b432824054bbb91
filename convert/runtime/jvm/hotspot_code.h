/* How HotSpot enters each kind of its code, and so where the frame's values lie throughout. */
#pragma once

#include "convert/jit/code.h"
#include "convert/runtime/jvm/frame_flow.h"
#include "format/jvm/frame_notes.h"

/* Zeroed unless the agent described the code. */
struct jvm_frame_notes hotspot_code_notes(const struct jit_code *code);

/* For code that has notes. It is worked out once, and any thread may ask. */
const struct frame_map *hotspot_code_frames(const struct jit_code *code);

/* The range that ends at this very offset, as one does at each safepoint; or NULL. */
const struct jit_range *hotspot_code_place_at(const struct jit_code *code, uint64_t offset);

/* Whether the code never touches the stack, and its bytes are not those that run. */
bool hotspot_code_is_trampolines(const struct jit_code *code);
/* Whether a frame that returns there has its callers on the heap. */
bool hotspot_code_thaws_callers(const struct jit_code *code);
