#include "convert/names/elf/unpack.h"

#include <lzma.h>
#include <sys/mman.h>
#include <zstd.h>

#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

#include "format/support/units.h"

/* Deflate can do no better, and debug information stays far below it with any method. */
enum { MAX_RATIO = 1032 };

static bool unpack_zlib(struct bytes packed, struct buffer *out)
{
#ifdef HAVE_LIBDEFLATE
    struct libdeflate_decompressor *decompressor = allocated(libdeflate_alloc_decompressor());
    enum libdeflate_result result = libdeflate_zlib_decompress(
        decompressor, packed.data, packed.size, out->data, out->size, NULL);

    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
#else
    uLongf size = out->size;

    return uncompress(out->data, &size, packed.data, packed.size) == Z_OK && size == out->size;
#endif
}

static bool unpack_zstd(struct bytes packed, struct buffer *out)
{
    return ZSTD_decompress(out->data, out->size, packed.data, packed.size) == out->size;
}

/* NULL if it cannot be had: the size is the file's word, and must not end the program. */
static void *allocate_output(size_t size)
{
    const size_t huge_page = 2 * MIB;
    void *data;

    if (size < huge_page)
        return malloc(MAX(size, 1));
    if (posix_memalign(&data, huge_page, size) != 0)
        return NULL;
    /* Page faults would otherwise add a fifth to the time. */
    madvise(data, size, MADV_HUGEPAGE);
    return data;
}

bool unpack_exactly(uint32_t method, struct bytes packed, uint64_t size, struct buffer *out)
{
    if (size / MAX_RATIO > packed.size)
        return false;
    *out = (struct buffer){allocate_output(size), size, size};
    if (out->data && ((method == UNPACK_ZLIB && unpack_zlib(packed, out)) ||
                      (method == UNPACK_ZSTD && unpack_zstd(packed, out))))
        return true;
    buffer_free(out);
    return false;
}

bool unpack_xz(struct bytes packed, struct buffer *out)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, 128 * MIB, 0);

    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    while (result == LZMA_OK && out->size / MAX_RATIO <= packed.size) {
        stream.avail_out = 64 * KIB;
        stream.next_out = buffer_room(out, stream.avail_out);
        result = lzma_code(&stream, LZMA_FINISH);
        out->size = stream.total_out;
    }
    lzma_end(&stream);
    if (result != LZMA_STREAM_END)
        buffer_free(out);
    return result == LZMA_STREAM_END;
}
