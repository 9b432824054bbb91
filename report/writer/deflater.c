#include "report/writer/deflater.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* the 16 asks for gzip's header */
    LEVEL = 4,
    STEP_BYTES = 1 << 16,
};

struct deflater {
    z_stream stream;
    deflater_sink *sink;
    void *context;
    uint8_t packed[STEP_BYTES];
};

struct deflater *deflater_open(deflater_sink *sink, void *context)
{
    struct deflater *deflater = NEW(struct deflater);

    deflater->sink = sink;
    deflater->context = context;
    if (deflateInit2(&deflater->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    return deflater;
}

static void drain(struct deflater *deflater, int flush)
{
    z_stream *stream = &deflater->stream;

    do {
        stream->next_out = deflater->packed;
        stream->avail_out = STEP_BYTES;
        deflate(stream, flush);
        deflater->sink(deflater->context,
                       (struct bytes){deflater->packed, STEP_BYTES - stream->avail_out});
    } while (!stream->avail_out);
}

void deflater_put(struct deflater *deflater, struct bytes bytes)
{
    for (size_t offset = 0; offset < bytes.size; offset += STEP_BYTES) {
        deflater->stream.next_in = bytes.data + offset;
        deflater->stream.avail_in = (uInt)MIN(bytes.size - offset, STEP_BYTES);
        drain(deflater, Z_NO_FLUSH);
    }
}

void deflater_close(struct deflater *deflater)
{
    drain(deflater, Z_FINISH);
    deflateEnd(&deflater->stream);
    free(deflater);
}
