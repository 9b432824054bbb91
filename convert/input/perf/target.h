/* A perf.data does not say what was recorded, but the command line in it does. */
#pragma once

#include "convert/input/recording.h"

/* Sets the header's target. `starts_at_exec` says that the events waited for a command. */
void perf_describe_target(struct recording *recording, bool starts_at_exec);
