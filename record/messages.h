/* What rec tells its user at the start and at the end. */
#pragma once

#include "record/recorder.h"

/* What was adapted, the method, and last the line that starts "recording". */
void announce_start(const struct settings *settings, const struct target *target,
                    const struct recorder *recorder, const char *destination);

/* Warnings with their cures, and last the line of totals with the next command. */
void announce_end(const struct settings *settings, const struct recording_summary *recording);
