/* From the kernel's records in a perf.data, samples apart, to a recording's history and losses. */
#pragma once

#include "convert/input/recording.h"

/* Starts zeroed, but for `recording`. */
struct perf_side_band {
    struct recording *recording;
    struct tape_snapshot snapshot; /* what perf read from /proc */
    struct id_map process_by_pid;  /* to an index in `snapshot` plus 1 */
    struct id_map thread_by_tid;   /* to an index in its process plus 1 */
    u64_array throttled_since_ns;
    struct id_map throttle_by_id; /* to an index in `throttled_since_ns` plus 1 */
    uint64_t lost_records, lost_samples;
};

/* A time of 0 marks a record that perf made up from /proc. False if the record is malformed. */
bool perf_side_band_add(struct perf_side_band *side_band, const struct kernel_record *record,
                        uint64_t time_ns);
void perf_side_band_finish(struct perf_side_band *side_band);
void perf_side_band_free(struct perf_side_band *side_band);
