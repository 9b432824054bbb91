#include "record/bundle/outbox.h"

#include <pthread.h>
#include <stdatomic.h>

#include "format/support/units.h"

#define CHUNK_BYTES (512 * KIB)
/* Files leave this much room for the lists of what was seen and what was left out. */
#define RESERVE_BYTES (8 * KIB)
/* A call of the writer that sleeps for longer has waited for the output, not for a CPU. */
#define STALL_NS (200 * NS_PER_MS)

struct outbox {
    pthread_mutex_t lock; /* of `writer` */
    struct writer *writer;
    const struct console *console;
    _Atomic uint64_t stalled_ns;
    uint32_t last_id;
    uint32_t group; /* of `payload` */
    struct buffer payload;
    bool lost; /* some of `group` was refused */
};

struct outbox *outbox_new(struct writer *writer, const struct console *console)
{
    struct outbox *outbox = NEW(struct outbox);

    pthread_mutex_init(&outbox->lock, NULL);
    outbox->writer = writer;
    outbox->console = console;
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

static void send_payload(struct outbox *outbox)
{
    uint64_t began_ns = now_ns();

    if (!outbox->payload.size)
        return;
    pthread_mutex_lock(&outbox->lock);
    outbox->lost |= !outbox->writer ||
                    !writer_bundle(outbox->writer, outbox->group, buffer_bytes(&outbox->payload));
    if (now_ns() - began_ns > STALL_NS)
        outbox->stalled_ns += now_ns() - began_ns;
    pthread_mutex_unlock(&outbox->lock);
    outbox->payload.size = 0;
}

static void put(struct outbox *outbox, uint32_t group, const struct tape_bundle *message)
{
    if (group != outbox->group) {
        send_payload(outbox);
        outbox->group = group;
        outbox->lost = false;
    }
    wire_encode(&tape_bundle_schema, message, &outbox->payload);
    if (outbox->payload.size >= CHUNK_BYTES)
        send_payload(outbox);
}

static bool fail_for_room(struct error *err)
{
    return fail(err, "the output has no more room for the bundle");
}

bool outbox_flush(struct outbox *outbox, struct error *err)
{
    send_payload(outbox);
    return !outbox->lost || fail_for_room(err);
}

bool outbox_put_piece(struct outbox *outbox, uint32_t group, uint32_t file, uint64_t offset,
                      struct bytes data, struct error *err)
{
    struct bundle_piece piece = {file, offset, now_ns(), {(uint8_t *)data.data, data.size}};

    pthread_mutex_lock(&outbox->lock);

    bool has_room = outbox->writer && writer_bundle_room(outbox->writer) > RESERVE_BYTES;

    pthread_mutex_unlock(&outbox->lock);
    if (has_room && data.size)
        put(outbox, group, &(struct tape_bundle){.pieces = {&piece, 1}});
    return (has_room && !(outbox->lost && outbox->group == group)) || fail_for_room(err);
}

void outbox_put_file(struct outbox *outbox, uint32_t group, const struct bundle_file *file)
{
    put(outbox, group, &(struct tape_bundle){.files = {(struct bundle_file *)file, 1}});
}

void outbox_put_symbol(struct outbox *outbox, const struct bundle_symbol *symbol)
{
    put(outbox, 0, &(struct tape_bundle){.kernel_symbols = {(struct bundle_symbol *)symbol, 1}});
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
        send_payload(outbox);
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
