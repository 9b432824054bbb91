/* The events of a perf.data, which a pipe announces one by one among the records. */
#pragma once

#include "convert/input/perf/layout.h"
#include "convert/input/recording.h"

/* Starts zeroed, but for `header`, whose events it fills in. */
struct perf_event_table {
    struct tape_header *header;
    struct id_map by_id;      /* to an event's index plus 1 */
    ARRAY(bool) gave_samples; /* for each event */
    bool has_hardware_trace;  /* such as Intel PT */
    bool inherits;            /* counts in samples are then each thread's own */
    bool asks_for_build_ids;  /* in MMAP2 records */
    bool starts_at_exec;      /* perf started a command */
};

void perf_event_table_free(struct perf_event_table *table);

bool perf_event_table_load(struct perf_event_table *table, const struct perf_layout *layout,
                           struct error *err);
/* Takes the body of an ATTR record. */
bool perf_event_table_add(struct perf_event_table *table, struct bytes body, struct error *err);

/* The event that wrote a record; the first one if its id is unknown; NULL if there is none yet. */
struct tape_event *perf_event_table_find(const struct perf_event_table *table,
                                         const struct kernel_record *record);
/* Takes `name`. Does nothing else if there is no such event. */
void perf_event_table_name(struct perf_event_table *table, size_t index, char *name);

/* Settles names, roles and the kind of call graph. */
void perf_event_table_finish(struct perf_event_table *table);
