/* Running another program, with no shell in between. */
#pragma once

#include <sys/types.h>

#include "format/support/memory.h"

/* The path that `name` has if it is installed in this program's own folder. The caller frees it. */
char *program_beside_this_one(const char *name) NEVER_NULL;

/*
 * Runs `words`, which end with NULL, and waits. `input_fd` and `output_fd` become its standard
 * input and output, unless they are -1. `*status` is as a shell gives it. Fails if it cannot be
 * started.
 */
bool program_run(char *const *words, int input_fd, int output_fd, int *status, struct error *err);

/* The same without the wait. `fds` are for standard input, output and error. */
bool program_start(char *const *words, const int fds[3], pid_t *pid, struct error *err);
/* From what waitpid() gives to what a shell would. */
int program_status(int ending);
