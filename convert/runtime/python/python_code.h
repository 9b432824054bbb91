/* The name, the file and the lines of a code object, as format/interpreted/python_code.h has it. */
#pragma once

#include "convert/names/symbols/code_name.h"
#include "format/support/hash.h"

/* The `describe` of struct heap_frames. `place` counts instructions of two bytes from 1. */
bool python_code_describe(struct bytes description, uint32_t place, struct interner *texts,
                          struct source_frame *frame);
