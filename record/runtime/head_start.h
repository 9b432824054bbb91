/*
 * Asks the runtimes that run already before the first sample is taken, if their stacks depend on
 * it: the mask cannot give back what it dropped. A failure is silent, as the bundle asks again.
 */
#pragma once

#include "record/target/target.h"

/* Takes a few seconds at most, and ends early once `stop_fd` is readable. */
void head_start_give(const struct target *target, int stop_fd);
