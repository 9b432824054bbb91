#include "record/output/queue.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/units.h"

#define PATIENCE_NS (10 * NS_PER_S)
/* One keystroke can arrive twice, as under timeout(1). That must not end an output that works. */
#define PATIENCE_AFTER_SECOND_SIGNAL_NS (250 * NS_PER_MS)
#define SIGNAL_CHECK_NS (50 * NS_PER_MS)

/* Each has its own bound, so that neither samples nor the bundle can keep out a mapping. */
enum lane { LANE_SAMPLES, LANE_SIDE_BAND, LANE_BUNDLE, LANE_MESSAGES, LANE_COUNT };

static const size_t lane_limit_bytes[LANE_COUNT] = {32 * MIB, 8 * MIB, 2 * MIB, 8 * MIB};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t pushed, drained;
    int event_fd;
    bool event_pending;

    struct item *first, **end;
    size_t lane_bytes[LANE_COUNT];
    bool lane_refused[LANE_COUNT];
    ARRAY(struct buffer) spare_blocks;

    struct output_status status;
    struct error cause;
    bool given_up;

    int signal_fd;
    unsigned stop_signals;
    uint64_t progress_ns;
};

struct item *item_new(enum item_type type)
{
    struct item *item = NEW(struct item);

    item->type = type;
    return item;
}

void item_free(struct item *item)
{
    if (item->totals)
        wire_free(&tape_totals_schema, item->totals);
    free(item->totals);
    buffer_free(&item->data);
    free(item);
}

static enum lane lane_of(enum item_type type)
{
    switch (type) {
    case ITEM_SAMPLES:
        return LANE_SAMPLES;
    case ITEM_SIDE_BAND:
        return LANE_SIDE_BAND;
    case ITEM_BUNDLE:
        return LANE_BUNDLE;
    default:
        return LANE_MESSAGES;
    }
}

static size_t item_bytes(const struct item *item)
{
    size_t bytes = sizeof *item + item->data.capacity;

    if (item->totals)
        bytes += sizeof *item->totals + item->totals->gaps.count * sizeof(struct tape_gap);
    return bytes;
}

struct queue *queue_new(struct error *err)
{
    int event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (event_fd < 0) {
        error_set(err, errno, false, "cannot create the output queue");
        return NULL;
    }

    struct queue *queue = NEW(struct queue);
    pthread_condattr_t monotonic;

    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->drained, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_cond_init(&queue->pushed, NULL);
    pthread_mutex_init(&queue->lock, NULL);
    queue->event_fd = event_fd;
    queue->signal_fd = -1;
    queue->end = &queue->first;
    return queue;
}

void queue_free(struct queue *queue)
{
    if (!queue)
        return;
    while (queue->first)
        item_free(queue_pop(queue));
    array_each (block, &queue->spare_blocks)
        buffer_free(block);
    array_free(&queue->spare_blocks);
    close_fd(&queue->event_fd);
    pthread_cond_destroy(&queue->pushed);
    pthread_cond_destroy(&queue->drained);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static bool lane_has_room(const struct queue *queue, enum lane lane)
{
    return queue->lane_bytes[lane] < lane_limit_bytes[lane];
}

bool queue_has_room(struct queue *queue, enum item_type type)
{
    enum lane lane = lane_of(type);

    pthread_mutex_lock(&queue->lock);

    bool has_room = lane_has_room(queue, lane);

    queue->lane_refused[lane] |= !has_room;
    pthread_mutex_unlock(&queue->lock);
    return has_room;
}

void queue_push(struct queue *queue, struct item *item)
{
    pthread_mutex_lock(&queue->lock);
    queue->lane_bytes[lane_of(item->type)] += item_bytes(item);
    *queue->end = item;
    queue->end = &item->next;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->pushed);
}

struct buffer queue_spare_block(struct queue *queue)
{
    struct buffer block = {0};

    pthread_mutex_lock(&queue->lock);
    if (queue->spare_blocks.count)
        block = queue->spare_blocks.items[--queue->spare_blocks.count];
    pthread_mutex_unlock(&queue->lock);
    block.size = 0;
    return block;
}

int queue_event_fd(const struct queue *queue)
{
    return queue->event_fd;
}

static void raise_event(struct queue *queue)
{
    if (!queue->event_pending)
        queue->event_pending = eventfd_write(queue->event_fd, 1) == 0;
}

void queue_raise_event(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    raise_event(queue);
    pthread_mutex_unlock(&queue->lock);
}

struct output_status queue_status(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);

    struct output_status status = queue->status;

    pthread_mutex_unlock(&queue->lock);
    return status;
}

struct output_status queue_take_status(struct queue *queue)
{
    eventfd_t count;

    pthread_mutex_lock(&queue->lock);
    if (queue->event_pending)
        queue->event_pending = eventfd_read(queue->event_fd, &count) != 0;
    pthread_mutex_unlock(&queue->lock);
    return queue_status(queue);
}

void queue_stop(struct queue *queue, int signal_fd, bool signalled)
{
    pthread_mutex_lock(&queue->lock);
    queue->signal_fd = signal_fd;
    queue->stop_signals = signalled;
    queue->progress_ns = now_ns();
    pthread_mutex_unlock(&queue->lock);
}

static void count_stop_signals(struct queue *queue)
{
    struct signalfd_siginfo info;

    while (queue->signal_fd >= 0 && read(queue->signal_fd, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo != SIGINT && info.ssi_signo != SIGTERM && info.ssi_signo != SIGHUP)
            continue;
        if (!queue->stop_signals++)
            queue->progress_ns = now_ns();
    }
}

static void give_up_if_stalled(struct queue *queue)
{
    count_stop_signals(queue);

    uint64_t stalled_ns = now_ns() - queue->progress_ns;
    bool second_signal = queue->stop_signals > 1;

    if (!queue->stop_signals || queue->status.failed || queue->status.ended ||
        stalled_ns < (second_signal ? PATIENCE_AFTER_SECOND_SIGNAL_NS : PATIENCE_NS))
        return;
    queue->given_up = true;
    error_set(&queue->cause, 0, false, "gave up on the output%s: it has stalled for %s",
              second_signal ? " at a second signal" : "", format_duration(stalled_ns).text);
    error_advise(&queue->cause, "what it took before that can be converted.");
}

static void wait_a_while(struct queue *queue)
{
    uint64_t until_ns = now_ns() + SIGNAL_CHECK_NS;
    struct timespec until = {(time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S)};

    pthread_cond_timedwait(&queue->drained, &queue->lock, &until);
    give_up_if_stalled(queue);
}

static bool unlock_with_outcome(struct queue *queue, struct error *err)
{
    bool ok = !queue->status.failed && !queue->given_up;

    if (!ok)
        *err = queue->cause;
    pthread_mutex_unlock(&queue->lock);
    return ok;
}

bool queue_wait_for_room(struct queue *queue, enum item_type type, struct error *err)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->given_up && !lane_has_room(queue, lane_of(type)))
        wait_a_while(queue);
    return unlock_with_outcome(queue, err);
}

bool queue_wait_for_end(struct queue *queue, struct error *err)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->given_up && !queue->status.ended)
        wait_a_while(queue);
    return unlock_with_outcome(queue, err);
}

struct item *queue_pop(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->first)
        pthread_cond_wait(&queue->pushed, &queue->lock);

    struct item *item = queue->first;

    queue->first = item->next;
    if (!queue->first)
        queue->end = &queue->first;
    pthread_mutex_unlock(&queue->lock);
    return item;
}

struct buffer queue_borrow_block(struct queue *queue, struct item *item)
{
    struct buffer block = item->data;

    item->data = (struct buffer){0};
    pthread_mutex_lock(&queue->lock);
    queue->lane_bytes[LANE_SAMPLES] -= block.capacity;
    pthread_mutex_unlock(&queue->lock);
    return block;
}

/* Fresh memory costs a page fault for each 4 KiB, which is more than the copy does. */
void queue_return_block(struct queue *queue, struct buffer block)
{
    if (block.capacity < QUEUE_BLOCK_BYTES) {
        buffer_free(&block);
        return;
    }
    pthread_mutex_lock(&queue->lock);
    array_push(&queue->spare_blocks, block);
    pthread_mutex_unlock(&queue->lock);
}

void queue_release(struct queue *queue, struct item *item)
{
    enum lane lane = lane_of(item->type);

    if (lane == LANE_SAMPLES)
        queue_return_block(queue, queue_borrow_block(queue, item));
    pthread_mutex_lock(&queue->lock);
    queue->progress_ns = now_ns();
    queue->lane_bytes[lane] -= item_bytes(item);
    if (queue->lane_refused[lane] && lane_has_room(queue, lane)) {
        queue->lane_refused[lane] = false;
        raise_event(queue);
    }
    /* So that the memory of a backlog goes back in time. */
    if (item->type == ITEM_TOTALS && queue->spare_blocks.count)
        buffer_free(&queue->spare_blocks.items[--queue->spare_blocks.count]);
    if (lane == LANE_BUNDLE)
        pthread_cond_broadcast(&queue->drained);
    pthread_mutex_unlock(&queue->lock);
    item_free(item);
}

bool queue_is_behind(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);

    bool behind = queue->lane_bytes[LANE_SAMPLES] > lane_limit_bytes[LANE_SAMPLES] / 8;

    pthread_mutex_unlock(&queue->lock);
    return behind;
}

void queue_report(struct queue *queue, const struct output_status *status,
                  const struct error *cause)
{
    struct output_status *old = &queue->status;

    pthread_mutex_lock(&queue->lock);
    if (status->failed && !old->failed)
        queue->cause = *cause;
    if (status->failed != old->failed || status->full != old->full ||
        status->wants_cut != old->wants_cut || status->segment != old->segment)
        raise_event(queue);
    *old = *status;
    if (status->ended)
        pthread_cond_broadcast(&queue->drained);
    pthread_mutex_unlock(&queue->lock);
}

void queue_note_progress(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->progress_ns = now_ns();
    pthread_mutex_unlock(&queue->lock);
}
