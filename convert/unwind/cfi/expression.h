/* The DWARF expressions that call frame information may hold. */
#pragma once

#include "convert/unwind/cfi/machine.h"

/*
 * Evaluates the expression whose length stands at `offset` of `section`, in a bounded number of
 * steps. Its stack starts with `*cfa`, unless that is NULL.
 */
enum outcome expression_evaluate(struct bytes section, uint64_t offset,
                                 const struct frame_state *state, const uint64_t *cfa,
                                 uint64_t *result);
