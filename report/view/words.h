/* A recording's facts, in the words that reports use. */
#pragma once

#include "format/profile.h"

/* Words for what a tape's header holds; "unknown" for values from a later release. */
const char *machine_name(uint32_t machine);
const char *attach_method_name(enum attach_method method);
const char *call_graph_name(enum call_graph call_graph);

/* "the whole system", "./server --port 80"... */
void put_target(struct buffer *out, const struct tape_header *header);
/* "3.99 s of CPU time", "1,200 page-faults"... */
void put_weight(struct buffer *out, const struct profile_event *event, uint64_t weight);

static inline uint64_t recording_length_ns(const struct profile_recording *recording)
{
    return recording->end_ns - MIN(recording->start_ns, recording->end_ns);
}
