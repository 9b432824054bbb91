/*
 * Each rotated file reads every process again, and most are as they were. A reading between two
 * equal ones tells nothing if nothing happened meanwhile, so memory need not grow with the files.
 */
#pragma once

#include "convert/timeline/history.h"

/* A zeroed one has seen nothing. */
struct repeat_finder {
    size_t happenings_seen, readings_kept;
    struct id_map number_by_pid; /* to a row of `changed_ns`, plus 1 */
    u64_array changed_ns;        /* when the process last forked, called exec or mapped code */
};

/* Call it as the history grows, which has all that happened before `settled_ns`. It is cheap. */
void history_drop_repeats(struct history *history, struct repeat_finder *finder,
                          uint64_t settled_ns);
void repeat_finder_free(struct repeat_finder *finder);
