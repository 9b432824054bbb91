#include "record/bundle/context/outbox.h"

#include <pthread.h>
#include <stdatomic.h>

#include "format/support/units.h"

#define CHUNK_BYTES (512 * KIB)
/* Files leave this much room for the lists of what was seen and what was left out. */
#define RESERVE_BYTES (8 * KIB)
/* A call of the writer that sleeps for longer has waited for the output, not for a CPU. */
#define STALL_NS (200 * NS_PER_MS)

enum { ZSTD_LEVEL = 1 };

struct outbox {
    pthread_mutex_t lock; /* of `writer` */
    struct writer *writer;
    const struct console *console;
    _Atomic uint64_t stalled_ns;
    uint64_t recording;
    uint32_t last_id, sequence;
    uint32_t group; /* of `payload` */
    struct buffer payload;
};

struct outbox *outbox_new(struct writer *writer, const struct console *console)
{
    struct outbox *outbox = NEW(struct outbox);

    pthread_mutex_init(&outbox->lock, NULL);
    outbox->writer = writer;
    outbox->console = console;
    outbox->recording = writer_recording_id(writer);
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    if (!outbox)
        return;
    pthread_mutex_destroy(&outbox->lock);
    buffer_free(&outbox->payload);
    free(outbox);
}

uint32_t outbox_new_id(struct outbox *outbox)
{
    return ++outbox->last_id;
}

struct chunk_stamp outbox_new_stamp(struct outbox *outbox)
{
    return (struct chunk_stamp){outbox->recording, now_ns(), outbox->sequence++};
}

static bool send_chunk(struct outbox *outbox, uint32_t group, struct bytes chunk,
                       uint64_t reserve_bytes)
{
    uint64_t began_ns = now_ns();

    pthread_mutex_lock(&outbox->lock);

    bool ok = outbox->writer && writer_bundle_room(outbox->writer) >= chunk.size + reserve_bytes &&
              writer_bundle(outbox->writer, group, chunk);

    if (now_ns() - began_ns > STALL_NS)
        outbox->stalled_ns += now_ns() - began_ns;
    pthread_mutex_unlock(&outbox->lock);
    return ok;
}

bool outbox_put_chunk(struct outbox *outbox, uint32_t group, struct bytes chunk, struct error *err)
{
    return send_chunk(outbox, group, chunk, RESERVE_BYTES) ||
           fail(err, "the output has no more room for the bundle");
}

void outbox_flush(struct outbox *outbox)
{
    if (!outbox->payload.size)
        return;

    struct chunk_packer *packer = chunk_packer_new(ZSTD_LEVEL);
    struct chunk_header header = chunk_stamp_header(outbox_new_stamp(outbox));
    struct buffer chunk = {0};

    chunk_pack(packer, &header, buffer_bytes(&outbox->payload), &chunk);
    chunk_packer_free(packer);
    send_chunk(outbox, outbox->group, buffer_bytes(&chunk), 0);
    buffer_free(&chunk);
    outbox->payload.size = 0;
}

static void put(struct outbox *outbox, uint32_t group, const struct tape_bundle *message)
{
    if (group != outbox->group || outbox->payload.size >= CHUNK_BYTES)
        outbox_flush(outbox);
    outbox->group = group;
    wire_encode(&tape_bundle_schema, message, &outbox->payload);
}

void outbox_put_sighting(struct outbox *outbox, uint32_t group, const struct bundle_sighting *seen)
{
    put(outbox, group, &(struct tape_bundle){.sightings = {(struct bundle_sighting *)seen, 1}});
}

void outbox_put_omission(struct outbox *outbox, uint32_t group,
                         const struct bundle_omission *omission)
{
    console_detail(outbox->console, "left %s out of the bundle: %s", omission->path,
                   omission->reason);
    put(outbox, group, &(struct tape_bundle){.omissions = {(struct bundle_omission *)omission, 1}});
}

void outbox_forget(struct outbox *outbox, uint32_t group)
{
    if (!group)
        return;
    if (group == outbox->group)
        outbox_flush(outbox);
    pthread_mutex_lock(&outbox->lock);
    if (outbox->writer)
        writer_bundle_forget(outbox->writer, group);
    pthread_mutex_unlock(&outbox->lock);
}

uint64_t outbox_stalled_ns(struct outbox *outbox)
{
    return outbox->stalled_ns;
}

void outbox_await_writer(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    pthread_mutex_unlock(&outbox->lock);
}

void outbox_disconnect(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->writer = NULL;
    pthread_mutex_unlock(&outbox->lock);
}
