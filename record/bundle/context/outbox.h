/*
 * The way from the bundle's thread to the writer, for the bundler's chunks and for rec's own lists.
 * Each belongs to a group, which rotated files repeat until it is forgotten; group 0 never is.
 */
#pragma once

#include "record/bundler/protocol.h"
#include "record/output/writer.h"

struct outbox;

struct outbox *outbox_new(struct writer *writer, const struct console *console);
void outbox_free(struct outbox *outbox);

/* An unused number, for a file or a group. */
uint32_t outbox_new_id(struct outbox *outbox);
/* For the next chunk. It need not be used. */
struct chunk_stamp outbox_new_stamp(struct outbox *outbox);

/* Fails when the output has no room, or has failed. */
bool outbox_put_chunk(struct outbox *outbox, uint32_t group, struct bytes chunk, struct error *err);

/* These are gathered until outbox_flush(), or until one of another group comes. */
void outbox_put_sighting(struct outbox *outbox, uint32_t group, const struct bundle_sighting *seen);
void outbox_put_omission(struct outbox *outbox, uint32_t group,
                         const struct bundle_omission *omission);
void outbox_flush(struct outbox *outbox);
void outbox_forget(struct outbox *outbox, uint32_t group);

/* Any thread may call these. */

/* The time so far in which a slow output has held the outbox up. */
uint64_t outbox_stalled_ns(struct outbox *outbox);
/* Waits for a call of the writer that is under way. */
void outbox_await_writer(struct outbox *outbox);
/* The same, and there will be no other. */
void outbox_disconnect(struct outbox *outbox);
