#include "record/output/writer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <unistd.h>

#include "format/chunk.h"
#include "format/kernel_record.h"
#include "format/support/hash.h"
#include "format/support/units.h"
#include "record/output/chunker.h"

/* Under a second, with time to spare for packing and writing. */
#define FLUSH_INTERVAL_NS (850 * NS_PER_MS)
#define MIN_FLUSH_INTERVAL_NS (20 * NS_PER_MS)
#define MIN_FLIGHT_SEGMENT_NS (10 * NS_PER_S)
#define MAX_FLIGHT_SEGMENT_NS (600 * NS_PER_S)

enum { SNAPSHOT_PIECE_BYTES = 1 << 20 };

struct writer {
    const struct console *console;
    uint64_t recording;
    struct queue *queue;
    struct sink *sink;
    struct chunker *chunker;
    pthread_t thread;
    bool running, stopping;

    struct item side_band, samples; /* the blocks that the pump is filling */
    uint64_t flush_interval_ns, flush_due_ns;

    uint64_t cut_interval_ns, cut_due_ns;
    uint32_t segment;
    bool cutting, file_requested;

    _Atomic uint64_t bundle_bytes;
};

static uint64_t new_recording_id(void)
{
    uint64_t id;

    /* Early in a boot, the kernel may have no randomness yet. */
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = hash_pair(clock_ns(CLOCK_REALTIME), hash_pair(now_ns(), (uint64_t)getpid()));
    return id;
}

static void set_intervals(struct writer *writer, const struct output_settings *settings)
{
    uint64_t keep_ns = settings->keep_last_ns;

    writer->flush_interval_ns = FLUSH_INTERVAL_NS;
    writer->cut_interval_ns = settings->rotate_ns;
    if (!keep_ns)
        return;
    /* Samples are dropped a flush at a time, and side-band a segment at a time. */
    writer->flush_interval_ns = MIN(MAX(keep_ns / 10, MIN_FLUSH_INTERVAL_NS), FLUSH_INTERVAL_NS);
    writer->cut_interval_ns = MIN(MAX(keep_ns / 2, MIN_FLIGHT_SEGMENT_NS), MAX_FLIGHT_SEGMENT_NS);
}

struct writer *writer_open(const struct output_settings *settings, const struct console *console,
                           struct error *err)
{
    struct writer *writer = NEW(struct writer);

    writer->console = console;
    writer->recording = new_recording_id();
    writer->side_band.type = ITEM_SIDE_BAND;
    writer->samples.type = ITEM_SAMPLES;
    set_intervals(writer, settings);
    writer->queue = queue_new(err);
    if (writer->queue)
        writer->sink = sink_open(settings, writer->recording, writer->queue, console, err);
    if (!writer->sink) {
        writer_free(writer);
        return NULL;
    }
    writer->chunker =
        chunker_new(writer->queue, writer->sink, writer->recording, writer->cut_interval_ns != 0);
    return writer;
}

static void *run_output_thread(void *argument)
{
    const struct writer *writer = argument;

    pthread_setname_np(pthread_self(), "rec-output");
    chunker_run(writer->chunker);
    return NULL;
}

bool writer_start(struct writer *writer, const struct tape_header *header, struct error *err)
{
    if (!sink_start(writer->sink, err))
        return false;

    int code = pthread_create(&writer->thread, NULL, run_output_thread, writer);

    if (code)
        return fail_errno(err, code, "cannot start the output thread");
    writer->running = true;
    writer->flush_due_ns = now_ns() + writer->flush_interval_ns;
    writer->cut_due_ns = writer->cut_interval_ns ? now_ns() + writer->cut_interval_ns : UINT64_MAX;
    writer_header(writer, header);
    return true;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    if (writer->running) {
        /* It may be stuck in a write for ever, so it keeps its memory until the program ends. */
        pthread_detach(writer->thread);
        return;
    }
    chunker_free(writer->chunker);
    sink_free(writer->sink);
    queue_free(writer->queue);
    buffer_free(&writer->side_band.data);
    buffer_free(&writer->samples.data);
    free(writer);
}

const char *writer_destination(const struct writer *writer)
{
    return sink_name(writer->sink);
}

static void hand_over(struct writer *writer, struct item *block)
{
    if (!block->records)
        return;

    struct item *item = memory_copy(block, sizeof *block);

    if (block->data.size < QUEUE_BLOCK_BYTES / 2) {
        /* Or a stalled output would fill the queue with blocks that are nearly empty. */
        item->data = (struct buffer){0};
        buffer_put(&item->data, block->data.data, block->data.size);
    } else {
        block->data = queue_spare_block(writer->queue);
    }
    block->data.size = block->records = block->samples = 0;
    queue_push(writer->queue, item);
}

static void hand_over_both(struct writer *writer)
{
    hand_over(writer, &writer->side_band);
    hand_over(writer, &writer->samples);
}

static struct item *block_of(struct writer *writer, enum tape_kind kind)
{
    return kind == TAPE_SAMPLES ? &writer->samples : &writer->side_band;
}

void *writer_reserve(struct writer *writer, enum tape_kind kind, size_t size)
{
    struct item *block = block_of(writer, kind);

    if (block->data.size + size > QUEUE_BLOCK_BYTES)
        hand_over_both(writer);
    if (!block->records) {
        if (!writer->stopping && !queue_has_room(writer->queue, block->type))
            return NULL;
        buffer_room(&block->data, QUEUE_BLOCK_BYTES);
    }
    return buffer_room(&block->data, size);
}

void writer_commit(struct writer *writer, enum tape_kind kind, uint64_t time_ns)
{
    struct item *block = block_of(writer, kind);
    const struct perf_event_header *header = (const void *)(block->data.data + block->data.size);

    block->first_ns = block->records ? MIN(block->first_ns, time_ns) : time_ns;
    block->last_ns = block->records ? MAX(block->last_ns, time_ns) : time_ns;
    block->records++;
    block->samples += header->type == PERF_RECORD_SAMPLE;
    block->data.size += header->size;
}

static struct item *with_header(struct item *item, const struct tape_header *header)
{
    wire_encode(&tape_header_schema, header, &item->data);
    item->first_ns = item->last_ns = header->segment_start_ns;
    return item;
}

void writer_header(struct writer *writer, const struct tape_header *header)
{
    queue_push(writer->queue, with_header(item_new(ITEM_HEADER), header));
}

static bool push_snapshot_piece(void *queue, struct bytes piece)
{
    struct item *item = item_new(ITEM_SNAPSHOT);

    buffer_put(&item->data, piece.data, piece.size);
    item->first_ns = item->last_ns = now_ns();
    queue_push(queue, item);
    return true;
}

void writer_snapshot(struct writer *writer, const struct tape_snapshot *snapshot)
{
    wire_encode_pieces(&tape_snapshot_schema, snapshot, SNAPSHOT_PIECE_BYTES, push_snapshot_piece,
                       writer->queue);
}

uint64_t writer_deadline_ns(const struct writer *writer)
{
    /* A cut that is overdue waits for the last one to be written, which is an event. */
    return writer->cut_due_ns > now_ns() ? MIN(writer->flush_due_ns, writer->cut_due_ns)
                                         : writer->flush_due_ns;
}

static void push_totals(struct writer *writer, struct item *item, const struct tape_totals *totals)
{
    item->totals = NEW(struct tape_totals);
    wire_copy(&tape_totals_schema, totals, item->totals);
    if (item->type != ITEM_TOTALS) {
        item->save = writer->file_requested;
        writer->file_requested = false;
    }
    hand_over_both(writer);
    queue_push(writer->queue, item);
}

void writer_totals(struct writer *writer, const struct tape_totals *totals)
{
    writer->flush_due_ns = now_ns() + writer->flush_interval_ns;
    if (queue_has_room(writer->queue, ITEM_TOTALS))
        push_totals(writer, item_new(ITEM_TOTALS), totals);
}

int writer_event_fd(const struct writer *writer)
{
    return queue_event_fd(writer->queue);
}

enum writer_request writer_poll(struct writer *writer)
{
    struct output_status status = queue_take_status(writer->queue);
    uint64_t time_ns = now_ns();

    if (status.failed)
        return WRITER_FAILED;
    if (status.full)
        return WRITER_FULL;
    /* One cut at a time, or a stalled output would pile up snapshots. */
    if (writer->cutting || status.segment != writer->segment)
        return WRITER_GO_ON;
    if (time_ns >= writer->cut_due_ns) {
        uint64_t late_ns = (time_ns - writer->cut_due_ns) % writer->cut_interval_ns;

        writer->cut_due_ns = time_ns - late_ns + writer->cut_interval_ns;
    } else if (!status.wants_cut && !writer->file_requested) {
        return WRITER_GO_ON;
    }
    writer->cutting = true;
    hand_over(writer, &writer->side_band);
    queue_push(writer->queue, item_new(ITEM_MARK));
    return WRITER_CUT;
}

void writer_request_file(struct writer *writer)
{
    if (writer->cut_interval_ns) {
        writer->file_requested = true;
        queue_raise_event(writer->queue);
    } else {
        console_warn(writer->console, "SIGUSR2 does nothing without --keep-last or --rotate");
    }
}

void writer_cut(struct writer *writer, const struct tape_snapshot *snapshot,
                const struct tape_totals *totals, const struct tape_header *header)
{
    writer_snapshot(writer, snapshot);
    push_totals(writer, with_header(item_new(ITEM_CUT), header), totals);
    writer->flush_due_ns = now_ns() + writer->flush_interval_ns;
    writer->cutting = false;
    writer->segment++;
}

uint32_t writer_segment(const struct writer *writer)
{
    return writer->segment;
}

uint64_t writer_recording_id(const struct writer *writer)
{
    return writer->recording;
}

bool writer_bundle(struct writer *writer, uint32_t group, struct bytes chunk)
{
    struct error ignored; /* writer_finish() gives it */

    if (!queue_wait_for_room(writer->queue, ITEM_BUNDLE, &ignored) ||
        chunk.size > writer_bundle_room(writer))
        return false;

    struct item *item = item_new(ITEM_BUNDLE);

    item->group = group;
    buffer_put(&item->data, chunk.data, chunk.size);
    writer->bundle_bytes += chunk.size;
    queue_push(writer->queue, item);
    return true;
}

void writer_bundle_forget(struct writer *writer, uint32_t group)
{
    if (!group)
        return;

    struct item *item = item_new(ITEM_FORGET);

    item->group = group;
    queue_push(writer->queue, item);
}

uint64_t writer_bundle_room(struct writer *writer)
{
    uint64_t dropped_bytes = queue_status(writer->queue).bundle_bytes_dropped;
    uint64_t limit_bytes = sink_bundle_limit_bytes(writer->sink);

    return limit_bytes - MIN(limit_bytes, writer->bundle_bytes - dropped_bytes);
}

void writer_stop(struct writer *writer, int signal_fd, bool signalled)
{
    writer->stopping = true;
    queue_stop(writer->queue, signal_fd, signalled);
}

bool writer_finish(struct writer *writer, const struct tape_totals *totals,
                   struct writer_summary *summary, struct error *err)
{
    push_totals(writer, item_new(ITEM_END), totals);

    bool ok = queue_wait_for_end(writer->queue, err);
    struct output_status status = queue_status(writer->queue);

    *summary = (struct writer_summary){status.samples, status.bytes, status.files};
    if (status.ended) {
        pthread_join(writer->thread, NULL);
        writer->running = false;
        summary->path = sink_last_path(writer->sink);
        summary->stem = sink_rotated_stem(writer->sink);
    }
    return ok;
}
