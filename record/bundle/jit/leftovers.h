/* Removing the files that a runtime wrote only because rec asked for them. */
#pragma once

#include "record/bundle/jit/jit_process.h"

/* Whether the process's own command line asks for such files. */
bool leftovers_are_wanted(const struct jit_process *process);
/* Does nothing unless the process `writes_for_rec`. */
void leftovers_remove(const struct jit_process *process, const struct bundle_context *context);
