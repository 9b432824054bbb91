/* Plays a history in order of time, and notes what each pid and tid meant. */
#pragma once

#include "convert/timeline/timeline.h"

/* Fills the tables of a zeroed timeline, in order of creation. */
void replay_history(struct history *history, struct timeline *timeline);
