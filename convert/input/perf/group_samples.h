/*
 * With '{a,b}:S' only the leader of a group is sampled, and each sample has the counts of all. Each
 * other member gets a sample of its own at the same place, which weighs what it counted since the
 * last.
 */
#pragma once

#include "convert/input/perf/batcher.h"
#include "convert/input/perf/event_table.h"

/* A zeroed one has seen no sample. */
struct group_samples {
    struct id_map number_by_counter; /* to a row of `counts`, plus 1 */
    u64_array counts;
    struct buffer record;
};

bool event_leads_group(const struct tape_event *event);

/* Adds the members' samples, and then the leader's. `sample` is what `record` holds. */
bool group_samples_add(struct group_samples *groups, struct perf_event_table *events,
                       struct perf_batcher *batcher, const struct perf_record *record,
                       const struct kernel_sample *sample, uint64_t time_ns, struct error *err);
void group_samples_free(struct group_samples *groups);
