#include <fcntl.h>

#include "format/profile_file.h"
#include "format/support/file.h"

enum { TABLE_PIECE_BYTES = 1 << 20, TABLE_LEVEL = 1 };

struct profile_writer {
    struct output_file output;
    uint64_t id;
};

static struct chunk_header header_for(const struct profile_writer *writer, enum profile_kind kind,
                                      uint32_t sequence)
{
    return (struct chunk_header){CHUNK_FORMAT_PROFILE, kind, writer->id, .sequence = sequence};
}

/* Writes chunks of one kind, in sequence. */
struct series {
    struct profile_writer *writer;
    struct chunk_packer *packer;
    enum profile_kind kind;
    uint32_t count;
    struct error *err;
};

static bool series_put(void *context, struct bytes payload)
{
    struct series *series = context;
    struct chunk_header header = header_for(series->writer, series->kind, series->count++);
    struct buffer chunk = {0};

    if (payload.size > CHUNK_MAX_PAYLOAD_BYTES)
        return fail(series->err, "a row of the profile is larger than the limit of %d MiB",
                    CHUNK_MAX_PAYLOAD_BYTES >> 20);
    chunk_pack(series->packer, &header, payload, &chunk);

    bool ok = profile_writer_put(series->writer, buffer_bytes(&chunk), series->err);

    buffer_free(&chunk);
    return ok;
}

struct profile_writer *profile_writer_open(const char *path, uint64_t id, struct error *err)
{
    struct profile_writer *writer = NEW(struct profile_writer);
    struct series start = {writer, chunk_packer_new(TABLE_LEVEL), PROFILE_START, .err = err};

    writer->id = id;
    if (!output_file_open(&writer->output, path, err) || !series_put(&start, (struct bytes){0})) {
        profile_writer_free(writer);
        writer = NULL;
    }
    chunk_packer_free(start.packer);
    return writer;
}

void profile_writer_free(struct profile_writer *writer)
{
    if (writer)
        output_file_close(&writer->output);
    free(writer);
}

void profile_writer_pack(const struct profile_writer *writer, struct chunk_packer *packer,
                         uint32_t sequence, const struct sample_block *block, struct buffer *out)
{
    struct chunk_header header = header_for(writer, PROFILE_SAMPLES, sequence);
    struct buffer payload = {0};

    header.count = (uint32_t)block->count;
    header.first_ns = block->count ? UINT64_MAX : 0;
    for (size_t i = 0; i < block->count; i++) {
        header.first_ns = MIN(header.first_ns, block->columns[COLUMN_TIME][i]);
        header.last_ns = MAX(header.last_ns, block->columns[COLUMN_TIME][i]);
    }
    sample_block_encode(block, &payload);
    chunk_pack(packer, &header, buffer_bytes(&payload), out);
    buffer_free(&payload);
}

bool profile_writer_put(struct profile_writer *writer, struct bytes chunks, struct error *err)
{
    return output_file_write(&writer->output, chunks, err);
}

static bool replaces_same_recording(const struct profile_writer *writer)
{
    if (writer->output.in_place)
        return false;

    int fd = open(writer->output.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint8_t start[CHUNK_MAX_HEADER_BYTES];
    ssize_t size = fd < 0 ? 0 : read_at(fd, start, sizeof start, 0);
    struct chunk first;

    close_fd(&fd);
    return size > 0 && chunk_parse_header((struct bytes){start, (size_t)size}, &first) &&
           first.header.format == CHUNK_FORMAT_PROFILE && first.header.recording == writer->id;
}

bool profile_writer_commit(struct profile_writer *writer, const struct profile *profile,
                           uint32_t block_count, struct error *err)
{
    struct series tables = {writer, chunk_packer_new(TABLE_LEVEL), PROFILE_TABLES, .err = err};
    struct series end = {writer, tables.packer, PROFILE_END, .err = err};
    bool ok = wire_encode_pieces(&profile_schema, profile, TABLE_PIECE_BYTES, series_put, &tables);
    const uint32_t counts[] = {block_count, tables.count};

    ok = ok && series_put(&end, (struct bytes){(const uint8_t *)counts, sizeof counts}) &&
         output_file_commit(&writer->output, !replaces_same_recording(writer), err);
    chunk_packer_free(tables.packer);
    return ok;
}
