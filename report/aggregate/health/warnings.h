/* Putting a recording's health into words. doc/health.md has the thresholds. */
#pragma once

#include "report/aggregate/health/health.h"

/* The selected weight in an image, by whether and why its code has no name. */
struct image_names {
    uint64_t weights[UNNAMED_END];
};

/* Sets `health->warnings` from the rest of it. `images` has a row for each of the profile's. */
void warnings_find(const struct selection *selection, const struct image_names *images,
                   struct health *health);
