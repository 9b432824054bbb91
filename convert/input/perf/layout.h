/*
 * Where the parts of a perf.data lie. A file has its events in front of the records and its
 * features behind them; what perf wrote to a pipe has both among the records.
 */
#pragma once

#include "format/input_file.h"
#include "format/support/cursor.h"

/* The records that perf adds to the kernel's. */
enum perf_record_type {
    PERF_OWN_FIRST = 64,
    PERF_OWN_ATTR = 64,
    PERF_OWN_TRACING_DATA = 66,
    PERF_OWN_BUILD_ID = 67,
    PERF_OWN_AUXTRACE_INFO = 70,
    PERF_OWN_AUXTRACE = 71,
    PERF_OWN_EVENT_UPDATE = 78,
    PERF_OWN_FEATURE = 80,
    PERF_OWN_COMPRESSED = 81,
    PERF_OWN_COMPRESSED2 = 83,
};

enum { PERF_FEATURE_BITS = 256 };

struct perf_section {
    uint64_t offset, size;
};

struct perf_layout {
    const struct input_file *file;
    uint64_t file_bytes;
    struct perf_section attrs; /* entries of `attr_bytes`: an attr, and the section of its ids */
    uint64_t attr_bytes;
    struct perf_section records; /* inside the file */
    bool unfinished;             /* the file is shorter than it says, or perf never said */
    /* Indexed by feature; empty if it is absent or was cut off. */
    struct perf_section features[PERF_FEATURE_BITS];
};

bool perf_layout_read(const struct input_file *file, struct perf_layout *layout, struct error *err);

static inline struct perf_section cursor_perf_section(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);

    return (struct perf_section){offset, cursor_u64(cursor)};
}

/* Replaces the content of `out`. False if the section is not in the file, or absurdly large. */
bool perf_section_read(const struct perf_layout *layout, struct perf_section section,
                       struct buffer *out);
