/* What perf says about the host, its own command line and the events, beside the records. */
#pragma once

#include "convert/input/perf/build_ids.h"
#include "convert/input/perf/event_table.h"

/* Starts zeroed, but for `events.header`, which it fills in. */
struct perf_features {
    struct perf_event_table events;
    struct perf_build_ids build_ids;
    uint64_t realtime_ns, reference_ns; /* one moment, on the wall clock and on the samples' */
    bool split_into_files;              /* by perf record --threads */
};

bool perf_features_load(struct perf_features *features, const struct perf_layout *layout,
                        struct error *err);
/* Takes any of perf's own records. */
bool perf_features_add_record(struct perf_features *features, const struct kernel_record *record,
                              struct error *err);
/* Completes the header. The recording's history and times are final. */
void perf_features_finish(struct perf_features *features, struct recording *recording);
void perf_features_free(struct perf_features *features);
