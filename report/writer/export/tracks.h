/* The selected samples, thread by thread and in time order, for formats that have a timeline. */
#pragma once

#include "report/select/selection.h"

/* One thread in one program, under all the names that it had. */
struct track {
    uint32_t thread; /* its row at its last sample */
    struct amount amount;
    ARRAY(struct sample) samples; /* never empty */
};

/* The heaviest first. */
typedef ARRAY(struct track) track_array;

/* The caller frees `tracks`, even after a failure. */
bool tracks_load(const struct selection *selection, track_array *tracks, struct error *err);
void tracks_free(track_array *tracks);

/* selection_count() without its rounding, which would add up over single samples. */
double track_count(const struct selection *selection, struct amount amount);
