/*
 * Gathers the bundle's messages into chunks for the writer. Each message belongs to a group, which
 * rotated files repeat until it is forgotten; group 0 never is.
 */
#pragma once

#include "format/bundle.h"
#include "record/output/writer.h"

struct outbox;

struct outbox *outbox_new(struct writer *writer, const struct console *console);
void outbox_free(struct outbox *outbox);

/* An unused number, for a file or a group. */
uint32_t outbox_new_id(struct outbox *outbox);

/* These copy what they are given. They fail when the output has no room, or has failed. */
bool outbox_put_piece(struct outbox *outbox, uint32_t group, uint32_t file, uint64_t offset,
                      struct bytes data, struct error *err);
bool outbox_flush(struct outbox *outbox, struct error *err);

void outbox_put_file(struct outbox *outbox, uint32_t group, const struct bundle_file *file);
void outbox_put_symbol(struct outbox *outbox, const struct bundle_symbol *symbol);
void outbox_put_sighting(struct outbox *outbox, uint32_t group, const struct bundle_sighting *seen);
void outbox_put_omission(struct outbox *outbox, uint32_t group,
                         const struct bundle_omission *omission);
void outbox_forget(struct outbox *outbox, uint32_t group);

/* Any thread may call these. */

/* The time so far in which a slow output has held the outbox up. */
uint64_t outbox_stalled_ns(struct outbox *outbox);
/* Waits for a call of the writer that is under way. */
void outbox_await_writer(struct outbox *outbox);
/* The same, and there will be no other. */
void outbox_disconnect(struct outbox *outbox);
