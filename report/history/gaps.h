/* The warnings of a history. */
#pragma once

#include "report/aggregate/health/health.h"

/* Adds one if part of the window was not recorded, on any host or on some. */
void warn_of_gaps(const struct selection *selection, struct health *health);

/* For a tape that its recorder is still writing, which is as it should be. */
void excuse_open_tape(struct health *health);
