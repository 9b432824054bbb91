/*
 * The bounded queue in front of the output thread, and the little that comes back through it.
 * Pushing never waits: producers ask first whether their lane has room.
 */
#pragma once

#include "format/tape.h"

enum item_type {
    ITEM_SAMPLES,   /* kernel records */
    ITEM_SIDE_BAND, /* kernel records */
    ITEM_HEADER,    /* a message */
    ITEM_SNAPSHOT,  /* a message */
    ITEM_BUNDLE,    /* a whole chunk of `group` */
    ITEM_FORGET,    /* `group` */
    ITEM_TOTALS,    /* `totals` */
    ITEM_MARK,      /* the snapshot for a cut begins */
    ITEM_CUT,       /* `totals`, and the next header */
    ITEM_END,       /* `totals` */
};

struct item {
    struct item *next;
    enum item_type type;
    struct buffer data;
    uint64_t first_ns, last_ns;
    uint32_t records, samples;
    uint32_t group;
    struct tape_totals *totals;
    bool save; /* at a cut or the end: a flight recorder writes a dated file */
};

struct item *item_new(enum item_type type) NEVER_NULL;
void item_free(struct item *item);

/* What the output thread tells the others. */
struct output_status {
    bool failed;
    bool ended;
    bool full;        /* --max-size is reached, and nothing can be deleted */
    bool wants_cut;   /* for size */
    uint32_t segment; /* that it is writing */
    uint64_t samples, bytes, files;
    uint64_t bundle_bytes_dropped;
};

/* The size at which the pump hands over a block of records; small enough to stay in the cache. */
enum { QUEUE_BLOCK_BYTES = 256 << 10 };

struct queue;

struct queue *queue_new(struct error *err);
void queue_free(struct queue *queue);

/* After a false answer for records, queue_event_fd() tells when to ask again. */
bool queue_has_room(struct queue *queue, enum item_type type);
void queue_push(struct queue *queue, struct item *item);
/* An empty buffer, with the memory of an earlier block if there is one. */
struct buffer queue_spare_block(struct queue *queue);

int queue_event_fd(const struct queue *queue);
void queue_raise_event(struct queue *queue);
struct output_status queue_status(struct queue *queue);
/* The same, and clears queue_event_fd(). */
struct output_status queue_take_status(struct queue *queue);

/* Each waits, and is false if the output failed or was given up; then `err` says which. */
bool queue_wait_for_room(struct queue *queue, enum item_type type, struct error *err);
bool queue_wait_for_end(struct queue *queue, struct error *err);
/* Lets those two give up; see writer_stop(). */
void queue_stop(struct queue *queue, int signal_fd, bool signalled);

/* The rest is for the output thread. */

/* Waits for an item, which goes back through queue_release(). */
struct item *queue_pop(struct queue *queue);
void queue_release(struct queue *queue, struct item *item);
/* Takes the data of an item of samples, which then no longer counts against the bound. */
struct buffer queue_borrow_block(struct queue *queue, struct item *item);
/* For any thread. */
void queue_return_block(struct queue *queue, struct buffer block);
/* Whether samples pile up. */
bool queue_is_behind(struct queue *queue);
/* `cause` is read when `status` first says that the output failed. */
void queue_report(struct queue *queue, const struct output_status *status,
                  const struct error *cause);
/* The output has taken some bytes. */
void queue_note_progress(struct queue *queue);
