/*
 * Where packed chunks go: into one tape, into rotated files, or into a flight recorder. After
 * sink_start(), it belongs to the output thread.
 */
#pragma once

#include "record/output/queue.h"
#include "record/output/writer.h"

struct sink;

struct sink *sink_open(const struct output_settings *settings, uint64_t recording,
                       struct queue *queue, const struct console *console, struct error *err);
bool sink_start(struct sink *sink, struct error *err);
void sink_free(struct sink *sink);

/* These two never change. */
const char *sink_name(const struct sink *sink);
uint64_t sink_bundle_limit_bytes(const struct sink *sink);

/* What the open segment can still take, beside its closing totals. Those who put, check. */
uint64_t sink_room_bytes(const struct sink *sink);
/* The bytes of records at which a segment should be cut; UINT64_MAX if that frees nothing. */
uint64_t sink_cut_bytes(const struct sink *sink);

bool sink_put(struct sink *sink, enum tape_kind kind, struct bytes chunk, uint32_t samples,
              struct error *err);
/* Needs no room: where there is none, only later files get it. */
bool sink_put_bundle(struct sink *sink, uint32_t group, struct bytes chunk, struct error *err);
void sink_forget_bundle(struct sink *sink, uint32_t group);
/* Needs no room either. `totals` count from the recording's start. */
bool sink_put_totals(struct sink *sink, const struct tape_totals *totals, struct error *err);

/* After closing totals: a flight recorder writes a dated file; the next segment; or the end. */
void sink_save(struct sink *sink);
bool sink_next_segment(struct sink *sink, struct error *err);
bool sink_end(struct sink *sink, struct error *err);

/* Fills in the counts. */
void sink_count(const struct sink *sink, struct output_status *status);
/* NULL for a stream, or before there is a file. */
const char *sink_last_path(const struct sink *sink);
/* NULL unless it rotates. */
const char *sink_rotated_stem(const struct sink *sink);
