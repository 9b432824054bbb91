/*
 * Groups the samples of a perf.data into a recording's batches. A batch points into the file, or,
 * for samples that were compressed, into a scratch file.
 */
#pragma once

#include "convert/input/perf/stream.h"
#include "convert/input/recording.h"

struct perf_batcher {
    struct recording *recording;
    int file_fd, scratch_fd;
    struct batch open; /* has no samples between batches */
    size_t open_records;
    struct buffer unwritten; /* the content of `open`, if it goes to the scratch file */
    uint64_t scratch_bytes;
};

void perf_batcher_init(struct perf_batcher *batcher, struct recording *recording, int file_fd);
void perf_batcher_free(struct perf_batcher *batcher);

bool perf_batcher_add_sample(struct perf_batcher *batcher, const struct perf_record *sample,
                             uint64_t time_ns, struct error *err);
/* Lets the open batch run on across a record that is no sample. */
void perf_batcher_pass_over(struct perf_batcher *batcher, const struct perf_record *record);
/* Ends the open batch, if there is one. */
bool perf_batcher_flush(struct perf_batcher *batcher, struct error *err);
