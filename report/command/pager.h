/* Showing a long text through the user's pager. */
#pragma once

#include "format/support/buffer.h"

/*
 * The shell command that RINGTAPE_PAGER or PAGER holds, or else less. NULL if they ask for none, or
 * if standard output is not a terminal that a pager could read keys from.
 */
const char *pager_command(void);

/* Returns once the user has left the pager. False if it could not be started. */
bool pager_show(const char *command, struct bytes text);
