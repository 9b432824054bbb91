/*
 * A flight recorder's memory: packed chunks and totals, by segment. Old sample chunks go, up to a
 * point where totals were taken, so that the counts of what is kept are exact. The rest of a
 * segment stays until its last sample chunk has gone.
 */
#pragma once

#include "record/output/segment_totals.h"
#include "record/output/tape_file.h"

struct flight;

struct flight *flight_new(uint64_t keep_ns, uint64_t max_bytes) NEVER_NULL;
void flight_free(struct flight *flight);

void flight_open_segment(struct flight *flight, const struct segment_totals *segment_totals);
void flight_put(struct flight *flight, enum tape_kind kind, struct bytes chunk, uint32_t samples);
/* `chunk_bytes` is about what they take on a tape. */
void flight_put_totals(struct flight *flight, const struct tape_totals *totals, size_t chunk_bytes);

/* Writes all that is kept, and counts the samples that reach the file. */
bool flight_write(const struct flight *flight, struct chunk_packer *packer, struct tape_file *file,
                  uint64_t *samples, struct error *err);

/* As they would be on a tape: all that is kept, and the open segment. */
uint64_t flight_bytes(const struct flight *flight);
uint64_t flight_segment_bytes(const struct flight *flight);
uint32_t flight_oldest_segment(const struct flight *flight);
/* Whether `max_bytes` has ever cut the time short. */
bool flight_was_squeezed(const struct flight *flight);
