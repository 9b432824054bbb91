/* Where a perf.data was recorded, if it lacks the end in which perf says so. */
#pragma once

#include "convert/input/recording.h"

/*
 * Gives a header without a host this machine's name and kernel release, if a recorded process
 * still runs here at the address that its kernel chose at random: then no reboot lies between.
 */
void perf_recognize_origin(struct recording *recording);
