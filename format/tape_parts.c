#include "format/tape_parts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define MESSAGE_BUDGET_BYTES (16 * MIB)
/* A segment closes with two copies of its totals, which are 8 KiB or a chunk apart. */
enum { TAIL_BYTES = 16 << 10, MAX_TRIES = 4 };

struct reader {
    int fd;
    struct chunk_unpacker *unpacker;
};

/* `message` needs wire_free() either way. */
static bool decode(const struct reader *reader, const struct chunk *chunk,
                   const struct wire_schema *schema, void *message)
{
    size_t budget_bytes = MESSAGE_BUDGET_BYTES;
    struct bytes payload;
    struct error ignored;

    wire_free(schema, message);
    return chunk_unpack(reader->unpacker, reader->fd, chunk, &payload, &ignored) &&
           wire_decode(schema, payload, message, &budget_bytes, &ignored);
}

static uint64_t since_epoch(const struct tape_header *header, uint64_t time_ns)
{
    uint64_t result_ns = header->realtime_ns - header->segment_start_ns + time_ns;

    return header->realtime_ns ? MIN(result_ns, INT64_MAX) : 0;
}

/* Takes the host and the labels out of `header`. The part has its times on the tape's clock. */
static void add_part(tape_part_array *parts, struct tape_part part, struct tape_header *header,
                     const struct tape_totals *totals)
{
    uint64_t start_ns = totals->kept_from_ns ?: header->segment_start_ns ?: header->start_ns;

    part.closed = totals->closed;
    part.from_ns = since_epoch(header, MIN(part.from_ns, start_ns));
    part.to_ns =
        MAX(since_epoch(header, MAX(MAX(part.to_ns, totals->time_ns), start_ns)), part.from_ns);
    part.end_chunk = MAX(part.end_chunk, part.first_chunk + 1);
    part.host = string_copy(or_empty(header->host));
    part.labels = header->labels;
    header->labels = (string_array){0};
    array_push(parts, part);
}

static bool is_of_segment(const struct chunk *chunk, const struct chunk *first)
{
    return chunk->header.format == CHUNK_FORMAT_TAPE &&
           chunk->header.recording == first->header.recording &&
           chunk->header.segment == first->header.segment;
}

static bool find_last_totals(const struct reader *reader, const struct chunk *first,
                             struct chunk *last)
{
    uint8_t tail[TAIL_BYTES];
    struct stat status;

    if (fstat(reader->fd, &status) != 0)
        return false;

    uint64_t start = (uint64_t)MAX(status.st_size - TAIL_BYTES, 0);
    ssize_t size = read_at(reader->fd, tail, sizeof tail, start);

    for (ssize_t at = size - CHUNK_HEADER_BYTES; at >= 0; at--) {
        if (!chunk_parse_header((struct bytes){tail + at, (size_t)(size - at)}, last) ||
            !last->packed_bytes)
            continue;
        last->offset = start + (uint64_t)at;
        return is_of_segment(last, first) && last->header.kind == TAPE_TOTALS &&
               chunk_end(last) == (uint64_t)status.st_size;
    }
    return false;
}

static bool read_ends(const struct reader *reader, tape_part_array *parts)
{
    uint8_t start[CHUNK_MAX_HEADER_BYTES];
    ssize_t size = read_at(reader->fd, start, sizeof start, 0);
    struct chunk first, last;
    struct tape_header header = {0};
    struct tape_totals totals = {0};
    bool ok = size > 0 && chunk_parse_header((struct bytes){start, (size_t)size}, &first) &&
              first.version <= CHUNK_VERSION && first.header.kind == TAPE_HEADER &&
              find_last_totals(reader, &first, &last) &&
              decode(reader, &last, &tape_totals_schema, &totals) && totals.closed &&
              totals.chunk_counts.count > TAPE_SAMPLES &&
              decode(reader, &first, &tape_header_schema, &header);

    if (ok)
        add_part(parts,
                 (struct tape_part){first.header.recording, first.header.segment,
                                    totals.first_sample_chunk,
                                    totals.chunk_counts.items[TAPE_SAMPLES], totals.samples_kept,
                                    .from_ns = UINT64_MAX},
                 &header, &totals);
    wire_free(&tape_header_schema, &header);
    wire_free(&tape_totals_schema, &totals);
    return ok;
}

/* By segment and kind, and then the latest first. */
static int compare_chunks(const void *left, const void *right)
{
    const struct chunk_header *a = left, *b = right;

    if (a->recording != b->recording)
        return COMPARE(a->recording, b->recording);
    if (a->segment != b->segment)
        return COMPARE(a->segment, b->segment);
    return COMPARE(a->kind, b->kind) ?: COMPARE(b->sequence, a->sequence);
}

static void decode_latest(const struct reader *reader, const struct chunk *first,
                          const struct chunk *end, enum tape_kind kind, void *message)
{
    const struct wire_schema *schema =
        kind == TAPE_HEADER ? &tape_header_schema : &tape_totals_schema;

    for (size_t tries = 0; first < end && tries < MAX_TRIES; first++) {
        if (first->header.kind != kind)
            continue;
        if (decode(reader, first, schema, message))
            return;
        tries++;
    }
    wire_free(schema, message);
}

static void read_segment(const struct reader *reader, const struct chunk *first,
                         const struct chunk *end, tape_part_array *parts)
{
    struct tape_part part = {first->header.recording, first->header.segment, .from_ns = UINT64_MAX};
    struct tape_header header = {0};
    struct tape_totals totals = {0};

    decode_latest(reader, first, end, TAPE_HEADER, &header);
    decode_latest(reader, first, end, TAPE_TOTALS, &totals);
    part.first_chunk = totals.first_sample_chunk;
    for (const struct chunk *at = first; at < end; at++) {
        const struct chunk_header *chunk = &at->header;

        if (chunk->kind != TAPE_SAMPLES || (at > first && compare_chunks(at, at - 1) == 0))
            continue;
        part.first_chunk = MIN(part.first_chunk, chunk->sequence);
        part.end_chunk = MAX(part.end_chunk, chunk->sequence + 1);
        part.samples += chunk->count;
        part.from_ns = chunk->count ? MIN(part.from_ns, chunk->first_ns) : part.from_ns;
        part.to_ns = MAX(part.to_ns, chunk->last_ns);
    }
    if (totals.closed && totals.chunk_counts.count > TAPE_SAMPLES)
        part.end_chunk = MAX(part.end_chunk, totals.chunk_counts.items[TAPE_SAMPLES]);
    add_part(parts, part, &header, &totals);
    wire_free(&tape_header_schema, &header);
    wire_free(&tape_totals_schema, &totals);
}

static bool read_all_headers(const struct reader *reader, tape_part_array *parts, struct error *err)
{
    struct chunk_index index;
    bool ok = chunk_index_read(reader->fd, &index, err);
    size_t count = 0;

    array_each (chunk, &index.chunks)
        if (chunk->header.format == CHUNK_FORMAT_TAPE && chunk->header.kind != TAPE_BUNDLE)
            index.chunks.items[count++] = *chunk;
    index.chunks.count = count;
    array_sort(&index.chunks, compare_chunks);
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && is_of_segment(&index.chunks.items[end], &index.chunks.items[first]))
            end++;
        read_segment(reader, &index.chunks.items[first], &index.chunks.items[end], parts);
    }
    chunk_index_free(&index);
    return ok;
}

bool tape_parts_read(const struct input_file *file, bool thorough, tape_part_array *parts,
                     struct error *err)
{
    struct reader reader = {file->fd, chunk_unpacker_new()};
    bool ok = (!thorough && read_ends(&reader, parts)) || read_all_headers(&reader, parts, err) ||
              fail_context(err, "%s", file->name);

    chunk_unpacker_free(reader.unpacker);
    return ok;
}

void tape_parts_free(tape_part_array *parts)
{
    array_each (part, parts) {
        free(part->host);
        string_array_free(&part->labels);
    }
    array_free(parts);
}

bool tape_is_being_written(const struct input_file *file)
{
    struct flock lock = {.l_type = F_RDLCK};

    return fcntl(file->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
