/* Rotated files that were converted one by one hold parts of one recording. This joins them. */
#pragma once

#include "format/profile.h"

/*
 * Makes `whole` span `part` too, and adds up their health. The time between them becomes a gap.
 * `part` does not begin before `whole`, and is left for wire_free().
 */
void recording_join(struct profile_recording *whole, struct profile_recording *part);

/*
 * Gives the rows of one recording, one process and one thread's life the same number. The rows of
 * `threads` stay where they are. All times must be the profile's.
 */
void profile_join_parts(struct profile *profile);
