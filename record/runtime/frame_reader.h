/* Has the kernel add the frames of interpreters to each sample. See frames.bpf.h. */
#pragma once

#include "record/attach/sampler.h"
#include "record/pump/pump.h"

struct frame_reader;

/* The cause of a failure says what is lacking. */
struct frame_reader *frame_reader_load(struct error *err);
void frame_reader_free(struct frame_reader *reader);

/* For the sampler's events that are not connected yet, and their CPUs. */
bool frame_reader_attach(struct frame_reader *reader, const struct sampler *sampler,
                         struct pump *pump, struct error *err);

/* The samples that were left out because a ring had no room for their frames; 0 before Linux 6.0.
 */
uint64_t frame_reader_read_lost(const struct frame_reader *reader);
