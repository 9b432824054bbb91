/* A tape that is being written, to a file or a stream: whole chunks, second copies, and syncs. */
#pragma once

#include "record/output/queue.h"
#include "record/output/syncer.h"

struct tape_file;

/* Takes `fd`. `name` is for messages, and `queue` is told of progress. */
struct tape_file *tape_file_new(int fd, const char *name, struct syncer *syncer,
                                struct queue *queue) NEVER_NULL;
/* Closes it, and has it synced. */
void tape_file_free(struct tape_file *file);

/* Whether chunks of this kind are written twice. Of totals, only the closing ones are. */
bool tape_kind_is_doubled(enum tape_kind kind);

/* After a failure, a file ends with its last whole chunk. */
bool tape_file_put(struct tape_file *file, struct bytes chunk, bool twice, struct error *err);
/* Writes the second copies that still wait for their distance from the first. */
bool tape_file_flush(struct tape_file *file, struct error *err);
/* Waits until all is on the disk. */
bool tape_file_sync(struct tape_file *file, struct error *err);

/* What was put, with the copies that wait. */
uint64_t tape_file_bytes(const struct tape_file *file);
