#include "convert/input/perf/stream.h"

#include <errno.h>
#include <zstd.h>

#include "format/support/file.h"
#include "format/support/units.h"

enum {
    RECORD_HEADER_BYTES = 8,
    WINDOW_BYTES = 256 << 10, /* several times the largest record */
    RECORD_TYPE_LIMIT = 256,  /* far above any type in use */
    /* Copies of idle stacks shrink some hundred times. More than this is no recording. */
    MAX_UNPACKED_RATIO = 4096,
    ZSTD_BLOCK_HEADER_BYTES = 3,
};

/* Bytes that have been read or unpacked, and not yet handed out. */
struct window {
    size_t start, end;
    uint8_t data[WINDOW_BYTES];
};

struct perf_stream {
    int fd;
    uint64_t offset, end_offset; /* of `file`'s start, and of the records' end */
    struct window file;

    ZSTD_DCtx *zstd;
    ZSTD_inBuffer packed; /* points into `file` */
    uint64_t packed_offset;
    bool more_to_unpack, within_block;
    uint64_t unpack_budget_bytes;
    struct window unpacked;

    bool ended;
    struct perf_stream_end end;
};

struct perf_stream *perf_stream_new(const struct perf_layout *layout)
{
    struct perf_stream *stream = NEW(struct perf_stream);

    stream->fd = layout->file->fd;
    stream->offset = layout->records.offset;
    stream->end_offset = layout->records.offset + layout->records.size;
    stream->unpack_budget_bytes = MIB + layout->records.size * MAX_UNPACKED_RATIO;
    return stream;
}

void perf_stream_free(struct perf_stream *stream)
{
    if (stream)
        ZSTD_freeDCtx(stream->zstd);
    free(stream);
}

const struct perf_stream_end *perf_stream_end(const struct perf_stream *stream)
{
    return &stream->end;
}

static size_t window_size(const struct window *window)
{
    return window->end - window->start;
}

static void window_compact(struct window *window)
{
    memmove(window->data, window->data + window->start, window_size(window));
    window->end -= window->start;
    window->start = 0;
}

enum take_result { TAKEN, NEEDS_MORE, NO_RECORD };

static enum take_result window_take(struct window *window, struct perf_record *out)
{
    struct cursor cursor =
        cursor_over((struct bytes){window->data + window->start, window_size(window)});
    struct cursor peek = cursor;
    uint64_t header = cursor_u64(&peek);
    uint32_t type = (uint32_t)header;

    if (peek.failed)
        return NEEDS_MORE;
    if (!type || type >= RECORD_TYPE_LIMIT || header >> 48 < RECORD_HEADER_BYTES)
        return NO_RECORD;
    if (!kernel_record_next(&cursor, &out->record))
        return NEEDS_MORE;
    out->whole = (struct bytes){cursor.data, cursor.offset};
    window->start += cursor.offset;
    return TAKEN;
}

static bool end_in_damage(struct perf_stream *stream, uint64_t offset)
{
    stream->end.damaged_bytes = stream->end_offset - offset;
    stream->ended = true;
    return false;
}

static bool read_more(struct perf_stream *stream)
{
    struct window *window = &stream->file;

    window_compact(window);

    uint64_t offset = stream->offset + window->end;
    ssize_t size = read_at(stream->fd, window->data + window->end,
                           MIN(WINDOW_BYTES - window->end, stream->end_offset - offset), offset);

    if (size > 0) {
        window->end += (size_t)size;
        return true;
    }
    stream->end.read_error = size < 0 ? errno : 0;
    stream->end.cut |= window->end > 0;
    stream->end.unflushed = stream->within_block || window_size(&stream->unpacked);
    stream->ended = true;
    return false;
}

/* Two kinds of record are followed by a payload that their size leaves out. */
static void skip_payload(struct perf_stream *stream, const struct kernel_record *record)
{
    struct cursor body = cursor_over(record->body);
    uint64_t size = 0, left = stream->end_offset - stream->offset;

    if (record->type == PERF_OWN_TRACING_DATA)
        size = cursor_u32(&body);
    else if (record->type == PERF_OWN_AUXTRACE)
        size = cursor_u64(&body);
    stream->end.cut |= size > left;
    stream->offset += MIN(size, left);
    stream->file.start += MIN(size, window_size(&stream->file));
}

static bool next_in_file(struct perf_stream *stream, struct perf_record *out)
{
    enum take_result result;

    while ((result = window_take(&stream->file, out)) == NEEDS_MORE)
        if (!read_more(stream))
            return false;
    if (result == NO_RECORD)
        return end_in_damage(stream, stream->offset);
    out->unpacked = false;
    out->offset = stream->offset;
    stream->offset += out->whole.size;
    skip_payload(stream, &out->record);
    return true;
}

static bool unpack_more(struct perf_stream *stream)
{
    struct window *window = &stream->unpacked;

    window_compact(window);

    ZSTD_outBuffer out = {window->data, WINDOW_BYTES, window->end};
    size_t packed_before = stream->packed.pos;
    size_t wanted_bytes = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);

    if (ZSTD_isError(wanted_bytes) || out.pos - window->end > stream->unpack_budget_bytes)
        return false;
    /* perf never ends its frame, so a whole stream stops where a block's header is wanted. */
    if (out.pos > window->end || stream->packed.pos > packed_before)
        stream->within_block = wanted_bytes && wanted_bytes != ZSTD_BLOCK_HEADER_BYTES;
    stream->unpack_budget_bytes -= out.pos - window->end;
    stream->more_to_unpack = stream->packed.pos < stream->packed.size || out.pos == out.size;
    window->end = out.pos;
    return true;
}

static bool next_unpacked(struct perf_stream *stream, struct perf_record *out)
{
    enum take_result result;

    while ((result = window_take(&stream->unpacked, out)) == NEEDS_MORE) {
        if (!stream->more_to_unpack)
            return false;
        if (!unpack_more(stream))
            break;
    }
    out->unpacked = true;
    out->offset = stream->packed_offset;
    return result == TAKEN || end_in_damage(stream, stream->packed_offset);
}

/* The payloads of all compressed records are one zstd stream, cut without regard to records. */
static void start_unpacking(struct perf_stream *stream, const struct perf_record *compressed)
{
    struct cursor body = cursor_over(compressed->record.body);
    bool padded = compressed->record.type == PERF_OWN_COMPRESSED2;
    struct bytes packed = cursor_bytes(&body, padded ? cursor_u64(&body) : body.size);

    if (!stream->zstd)
        stream->zstd = allocated(ZSTD_createDCtx());
    stream->packed = (ZSTD_inBuffer){packed.data, packed.size, 0};
    stream->packed_offset = compressed->offset;
    stream->more_to_unpack = packed.size > 0;
    if (body.failed)
        end_in_damage(stream, compressed->offset);
}

bool perf_stream_next(struct perf_stream *stream, struct perf_record *record)
{
    while (!stream->ended) {
        if (next_unpacked(stream, record))
            return true;
        if (stream->ended || !next_in_file(stream, record))
            break;
        if (record->record.type != PERF_OWN_COMPRESSED &&
            record->record.type != PERF_OWN_COMPRESSED2)
            return true;
        start_unpacking(stream, record);
    }
    return false;
}
