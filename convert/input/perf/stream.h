/* The records of a perf.data in order, unpacked where perf compressed them, in bounded memory. */
#pragma once

#include "convert/input/perf/layout.h"
#include "format/kernel_record.h"

struct perf_record {
    struct kernel_record record;
    struct bytes whole; /* with its header; lasts until the next record is asked for */
    bool unpacked;      /* it does not lie in the file as it is */
    uint64_t offset;    /* in the file: its own, or that of the compressed record that ended it */
};

/* Why there are no more records. */
struct perf_stream_end {
    bool cut;               /* in the middle of one */
    bool unflushed;         /* the compressed records are whole, but what they hold is not */
    uint64_t damaged_bytes; /* at the end, from the first that is no record */
    int read_error;         /* an errno, or 0 */
};

struct perf_stream;

struct perf_stream *perf_stream_new(const struct perf_layout *layout);
void perf_stream_free(struct perf_stream *stream);

bool perf_stream_next(struct perf_stream *stream, struct perf_record *record);
/* Valid once perf_stream_next() has returned false. */
const struct perf_stream_end *perf_stream_end(const struct perf_stream *stream);
