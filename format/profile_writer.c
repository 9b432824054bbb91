#include <fcntl.h>
#include <stdatomic.h>

#include "format/profile_file.h"
#include "format/support/file.h"
#include "format/support/parallel.h"
#include "format/support/text.h"

enum { TABLE_PIECE_BYTES = 256 << 10, TABLE_LEVEL = 1, MAX_LANES = 8 };
/* Machine code is all but stored: packing it would be slow, and save only a third. */
enum { CODE_LEVEL = -1000 };
enum { PART_TABLES, PART_CODE, PART_END };

struct profile_writer {
    struct output_file output;
    uint64_t id;
};

char *profile_name_for(const char *recording)
{
    bool is_stream = same_string(recording, "-") ||
                     (starts_with(recording, "/dev/") && !starts_with(recording, "/dev/shm/"));
    const char *name = is_stream ? "data" : path_base_name(recording);
    size_t length = strlen(name) - (ends_with(name, ".gz") ? strlen(".gz") : 0);
    const char *dot = memrchr(name, '.', length);

    return string_printf("%.*s.profile", (int)(dot && dot != name ? (size_t)(dot - name) : length),
                         name);
}

static struct chunk_header header_for(const struct profile_writer *writer, enum profile_kind kind,
                                      uint32_t sequence)
{
    return (struct chunk_header){CHUNK_FORMAT_PROFILE, kind, writer->id, .sequence = sequence};
}

static bool put_only_chunk(struct profile_writer *writer, enum profile_kind kind,
                           struct bytes payload, struct error *err)
{
    struct chunk_header header = header_for(writer, kind, 0);
    struct chunk_packer *packer = chunk_packer_new(TABLE_LEVEL);
    struct buffer chunk = {0};

    chunk_pack(packer, &header, payload, &chunk);

    bool ok = profile_writer_put(writer, buffer_bytes(&chunk), err);

    buffer_free(&chunk);
    chunk_packer_free(packer);
    return ok;
}

/* Gathers a piece of the tables for each lane, and then packs them at once. */
struct table_writer {
    const struct profile_writer *writer;
    size_t lane_count;
    struct error *err;
    struct buffer *out;
    struct lane {
        struct buffer piece, chunk;
        struct chunk_packer *packer;
    } lanes[MAX_LANES];
    uint32_t written, gathered;
    atomic_uint next_lane;
};

static void pack_lanes(void *context)
{
    struct table_writer *tables = context;

    for (uint32_t i; (i = tables->next_lane++) < tables->gathered;) {
        struct lane *lane = &tables->lanes[i];
        struct chunk_header header =
            header_for(tables->writer, PROFILE_TABLES, tables->written + i);

        lane->packer = lane->packer ?: chunk_packer_new(TABLE_LEVEL);
        chunk_pack(lane->packer, &header, buffer_bytes(&lane->piece), &lane->chunk);
    }
}

static void empty_lanes(struct table_writer *tables)
{
    tables->next_lane = 0;
    parallel_run(tables->gathered, pack_lanes, tables);
    for (struct lane *lane = tables->lanes; lane < tables->lanes + tables->gathered; lane++) {
        buffer_put(tables->out, lane->chunk.data, lane->chunk.size);
        lane->piece.size = lane->chunk.size = 0;
    }
    tables->written += tables->gathered;
    tables->gathered = 0;
}

static bool gather_piece(void *context, struct bytes piece)
{
    struct table_writer *tables = context;

    if (piece.size > CHUNK_MAX_PAYLOAD_BYTES)
        return fail(tables->err, "a row of the profile is larger than the limit of %d MiB",
                    CHUNK_MAX_PAYLOAD_BYTES >> 20);
    buffer_put(&tables->lanes[tables->gathered++].piece, piece.data, piece.size);
    if (tables->gathered == tables->lane_count)
        empty_lanes(tables);
    return true;
}

static bool pack_tables(const struct profile_writer *writer, const struct profile *profile,
                        size_t jobs, struct buffer *out, uint32_t *chunk_count, struct error *err)
{
    struct table_writer tables = {writer, MIN(jobs, MAX_LANES), err, out};
    struct profile without_code = *profile;

    without_code.functions.items = memory_copy(
        profile->functions.items, profile->functions.count * sizeof *profile->functions.items);
    array_each (function, &without_code.functions)
        function->code = (struct buffer){0};

    bool ok = wire_encode_pieces(&profile_schema, &without_code, TABLE_PIECE_BYTES, gather_piece,
                                 &tables);

    empty_lanes(&tables);
    free(without_code.functions.items);
    for (struct lane *lane = tables.lanes; lane < tables.lanes + MAX_LANES; lane++) {
        buffer_free(&lane->piece);
        buffer_free(&lane->chunk);
        chunk_packer_free(lane->packer);
    }
    *chunk_count = tables.written;
    return ok;
}

static bool put_code(struct profile_writer *writer, const struct profile *profile,
                     uint32_t *chunk_count, struct error *err)
{
    struct chunk_packer *packer = chunk_packer_new(CODE_LEVEL);
    struct buffer piece = {0}, chunk = {0};
    bool ok = true;

    for (size_t row = 1; ok && row < profile->functions.count; row++) {
        const struct buffer *code = &profile->functions.items[row].code;

        if (code->size) {
            buffer_put_varint(&piece, row);
            buffer_put_varint(&piece, code->size);
            buffer_put(&piece, code->data, code->size);
        }
        if (piece.size >= (row + 1 < profile->functions.count ? TABLE_PIECE_BYTES : 1)) {
            struct chunk_header header = header_for(writer, PROFILE_CODE, (*chunk_count)++);

            chunk_pack(packer, &header, buffer_bytes(&piece), &chunk);
            ok = profile_writer_put(writer, buffer_bytes(&chunk), err);
            piece.size = chunk.size = 0;
        }
    }
    buffer_free(&piece);
    buffer_free(&chunk);
    chunk_packer_free(packer);
    return ok;
}

struct profile_writer *profile_writer_open(const char *path, uint64_t id, uint64_t fingerprint,
                                           struct error *err)
{
    struct profile_writer *writer = NEW(struct profile_writer);

    writer->id = id;
    if (output_file_open(&writer->output, path, err) &&
        put_only_chunk(writer, PROFILE_START,
                       (struct bytes){(const uint8_t *)&fingerprint, sizeof fingerprint}, err))
        return writer;
    profile_writer_free(writer);
    return NULL;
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

/* One thread packs the tables while another writes the code. */
struct finishing {
    struct profile_writer *writer;
    const struct profile *profile;
    size_t jobs;
    struct buffer tables;
    atomic_uint next_part;
    struct part {
        bool ok;
        uint32_t chunk_count;
        struct error err;
    } parts[PART_END];
};

static void finish_parts(void *context)
{
    struct finishing *finishing = context;

    for (unsigned i; (i = finishing->next_part++) < PART_END;) {
        struct part *part = &finishing->parts[i];

        part->ok =
            i == PART_TABLES
                ? pack_tables(finishing->writer, finishing->profile, finishing->jobs,
                              &finishing->tables, &part->chunk_count, &part->err)
                : put_code(finishing->writer, finishing->profile, &part->chunk_count, &part->err);
    }
}

bool profile_writer_commit(struct profile_writer *writer, const struct profile *profile,
                           uint32_t block_count, size_t jobs, struct error *err)
{
    struct finishing finishing = {writer, profile, jobs};
    const struct part *tables = &finishing.parts[PART_TABLES], *code = &finishing.parts[PART_CODE];

    parallel_run(MIN(jobs, PART_END), finish_parts, &finishing);
    if (!tables->ok || !code->ok)
        *err = tables->ok ? code->err : tables->err;

    uint32_t counts[] = {block_count, tables->chunk_count, code->chunk_count};
    bool ok = tables->ok && code->ok &&
              profile_writer_put(writer, buffer_bytes(&finishing.tables), err) &&
              put_only_chunk(writer, PROFILE_END,
                             (struct bytes){(const uint8_t *)counts, sizeof counts}, err) &&
              output_file_commit(&writer->output, !replaces_same_recording(writer), err);

    buffer_free(&finishing.tables);
    return ok;
}
