/* From a bundled JIT file to its placements, on the tape's clock. */
#pragma once

#include "convert/bundle/bundle.h"
#include "convert/jit/source.h"

/* Reads what it can, and says when each part appeared. What is amiss is added to `notes`. */
void jit_source_load(struct jit_source *source, const struct tape_header *header,
                     const struct bundle *bundle, const struct bundled_file *file,
                     string_array *notes);
