/* Running another program, with no shell in between. */
#pragma once

#include "format/support/memory.h"

/* The path that `name` has if it is installed in this program's own folder. The caller frees it. */
char *program_beside_this_one(const char *name) NEVER_NULL;

/*
 * Runs `words`, which end with NULL, and waits. `input_fd` and `output_fd` become its standard
 * input and output, unless they are -1. `*status` is as a shell gives it. Fails if it cannot be
 * started.
 */
bool program_run(char *const *words, int input_fd, int output_fd, int *status, struct error *err);
