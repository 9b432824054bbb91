#include "tests/tools/loaded_tape.h"

#include <errno.h>
#include <fcntl.h>

#include "format/sample_delta.h"
#include "format/support/file.h"
#include "record/pump/record_copy.h"

static void decode_records(struct loaded_tape *tape, struct loaded_chunk *chunk)
{
    struct sample_decoder *decoder = sample_decoder_new();
    struct cursor records = cursor_over(buffer_bytes(&chunk->payload));

    for (struct kernel_record record; sample_decoder_next(decoder, &records, &record);) {
        record.body.data = memory_copy(record.body.data, record.body.size);
        array_push(&chunk->records, record);
        address_spaces_see_record(tape->spaces, &record, record_origin_of(&record).time_ns);
    }
    sample_decoder_free(decoder);
}

static bool decode(struct loaded_tape *tape, struct loaded_chunk *chunk, struct error *err)
{
    struct bytes payload = buffer_bytes(&chunk->payload);
    struct tape_snapshot snapshot = {0};
    size_t budget_bytes = SIZE_MAX;

    switch (chunk->header.kind) {
    case TAPE_HEADER:
        wire_free(&tape_header_schema, &tape->header);
        return wire_decode(&tape_header_schema, payload, &tape->header, &budget_bytes, err);
    case TAPE_SNAPSHOT:
        if (!wire_decode(&tape_snapshot_schema, payload, &snapshot, &budget_bytes, err))
            return false;
        array_each (process, &snapshot.processes)
            address_spaces_see_reading(tape->spaces, process);
        wire_free(&tape_snapshot_schema, &snapshot);
        return true;
    case TAPE_SIDE_BAND:
    case TAPE_SAMPLES:
        decode_records(tape, chunk);
        return true;
    default:
        return true;
    }
}

/* Some chunks are written twice. */
static bool is_repeat(const struct loaded_tape *tape, const struct chunk_header *header)
{
    array_each (chunk, &tape->chunks)
        if (chunk->header.kind == header->kind && chunk->header.segment == header->segment &&
            chunk->header.sequence == header->sequence)
            return true;
    return false;
}

bool loaded_tape_read(struct loaded_tape *tape, const char *path, struct error *err)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct chunk_index index = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok =
        fd < 0 ? fail_errno(err, errno, "cannot open %s", path) : chunk_index_read(fd, &index, err);

    tape->spaces = address_spaces_new();
    array_each (chunk, &index.chunks) {
        struct bytes payload;

        if (is_repeat(tape, &chunk->header))
            continue;
        if (!(ok = ok && chunk_unpack(unpacker, fd, chunk, &payload, err)))
            break;
        array_add(&tape->chunks)->header = chunk->header;
        buffer_put(&array_last(&tape->chunks)->payload, payload.data, payload.size);
        ok = decode(tape, array_last(&tape->chunks), err);
    }
    address_spaces_advance(tape->spaces, UINT64_MAX);
    chunk_index_free(&index);
    chunk_unpacker_free(unpacker);
    close_fd(&fd);
    return ok && (tape->header.events.count || fail(err, "%s is no tape", path));
}

const struct tape_event *loaded_tape_event(const struct loaded_tape *tape,
                                           const struct kernel_record *record)
{
    array_each (event, &tape->header.events)
        array_each (id, &event->ids)
            if (record->type == PERF_RECORD_SAMPLE && *id == word_at(record->body, 0))
                return event;
    return NULL;
}
