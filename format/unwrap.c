#include "format/unwrap.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "format/support/file.h"

enum { STEP_BYTES = 256 << 10 };

/* One decoder of either kind. */
struct unwrapper {
    ZSTD_DCtx *zstd;
    z_stream gzip;
};

/* False where the stream is damaged. */
static bool unwrap_step(struct unwrapper *unwrapper, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    z_stream *gzip = &unwrapper->gzip;

    if (unwrapper->zstd)
        return !ZSTD_isError(ZSTD_decompressStream(unwrapper->zstd, out, in));
    gzip->next_in = (Bytef *)in->src + in->pos;
    gzip->avail_in = (uInt)(in->size - in->pos);
    gzip->next_out = out->dst;
    gzip->avail_out = (uInt)out->size;

    int status = inflate(gzip, Z_NO_FLUSH);

    in->pos = in->size - gzip->avail_in;
    out->pos = out->size - gzip->avail_out;
    if (status == Z_MEM_ERROR)
        out_of_memory();
    return status == Z_STREAM_END ? inflateReset(gzip) == Z_OK
                                  : status == Z_OK || status == Z_BUF_ERROR;
}

bool unwrap_is_worthwhile(enum file_kind kind)
{
    return kind >= FILE_TAPE && kind <= FILE_GZIP;
}

bool unwrap_copy(int from, enum file_kind wrapping, int to, struct error *err)
{
    struct unwrapper unwrapper = {0};
    uint8_t *packed = memory_alloc(2 * STEP_BYTES), *plain = packed + STEP_BYTES;
    ZSTD_inBuffer in = {packed};
    uint64_t offset = 0, written = 0;
    bool ok = true, more = true, output_full = false;

    if (wrapping == FILE_ZSTD)
        unwrapper.zstd = allocated(ZSTD_createDCtx());
    else if (inflateInit2(&unwrapper.gzip, MAX_WBITS + 16) != Z_OK)
        out_of_memory();
    while (ok && more) {
        ZSTD_outBuffer out = {plain, STEP_BYTES};

        if (in.pos == in.size && !output_full) {
            ssize_t got = read_at(from, packed, STEP_BYTES, offset);

            if (got <= 0) {
                ok = got == 0 || fail_errno(err, errno, "cannot read it");
                break;
            }
            in = (ZSTD_inBuffer){packed, (size_t)got};
            offset += in.size;
        }
        more = unwrap_step(&unwrapper, &in, &out);
        output_full = out.pos == out.size;
        if (!written && out.pos >= CHUNK_HEADER_BYTES)
            more &= unwrap_is_worthwhile(file_kind_of((struct bytes){plain, CHUNK_HEADER_BYTES}));
        written += out.pos;
        ok = scratch_file_write(to, (struct bytes){plain, out.pos}, err);
    }
    ZSTD_freeDCtx(unwrapper.zstd);
    inflateEnd(&unwrapper.gzip);
    free(packed);
    return ok;
}
