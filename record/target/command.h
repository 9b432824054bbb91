/* The user's command: forked at once, and held before its exec until all is ready. */
#pragma once

#include <sys/types.h>

#include "format/support/error.h"

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

/* A zeroed command is none. */
struct command {
    pid_t pid;
    const char *name;
    int channel; /* to the child, until it is released */
    bool released;
    int exit_status; /* after a failed release: 126 or 127 */
};

/*
 * Call it before any thread starts, or any signal or limit is changed: the command inherits them.
 * `argv` ends with NULL. With `output_to_stderr`, its standard output is the recorder's error.
 */
bool command_fork(struct command *command, char *const *argv, bool output_to_stderr,
                  struct error *err);
/* Puts NAME=VALUE into the environment of a command that is held. */
void command_set_variable(const struct command *command, const char *variable);
/* Returns once the exec has succeeded or failed. */
bool command_release(struct command *command, struct error *err);

/* The command stays a zombie, so that its pid and its CPU time can still be read. */
bool command_has_ended(const struct command *command);
/* Of a command that has ended, as a shell gives it. */
int command_exit_status(const struct command *command);

/* Ends a command that was never released. Any other runs on. */
void command_close(struct command *command);
