/* Giving up all that the bundler could do harm with, should a file take it over. */
#pragma once

#include "format/support/error.h"

/*
 * Leaves root for the user nobody, where it can, and drops every capability. From then on the
 * process can read the descriptors that it is given, talk on standard input, and manage its memory.
 * Any other system call fails with EPERM. It must have only one thread.
 */
bool confine_this_process(struct error *err);
