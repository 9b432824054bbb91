/* The loops of --browse and --live. */
#pragma once

#include "report/command/settings.h"

bool browse_profile(const struct settings *settings, struct error *err);

/* `*status` is rec's, if that ended by itself: its own on a failure, and else its command's. */
bool browse_live(const struct settings *settings, int *status, struct error *err);
