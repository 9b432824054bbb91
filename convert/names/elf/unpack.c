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

/* The values of ch_type. */
enum { UNPACK_ZLIB = 1, UNPACK_ZSTD = 2 };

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

static bool unpack_exactly(uint32_t method, struct bytes packed, uint64_t size, struct buffer *out)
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

static bool unpack_section(const struct elf_file *file, struct elf_section *section)
{
    struct cursor cursor = cursor_over(section->stored);
    uint32_t method = UNPACK_ZLIB;
    uint64_t size;

    if (section->flags & SHF_COMPRESSED) {
        method = (uint32_t)cursor_number(&cursor, file->word_size);
        size = cursor_number(&cursor, file->word_size);
        cursor_skip(&cursor, file->word_size);
    } else {
        cursor_skip(&cursor, strlen("ZLIB"));
        size = __builtin_bswap64(cursor_u64(&cursor));
    }
    return unpack_exactly(method, cursor_bytes(&cursor, cursor_left(&cursor)), size,
                          &section->unpacked);
}

struct bytes elf_file_content(struct elf_file *file, struct elf_section *section)
{
    if (!section || !section->stored.size)
        return (struct bytes){0};
    if (!elf_section_is_compressed(section))
        return section->stored;
    if (once_begin(&section->unpacking)) {
        if (!unpack_section(file, section))
            elf_file_note_damage(file, "a compressed section does not unpack");
        once_end(&section->unpacking);
    }
    return buffer_bytes(&section->unpacked);
}

struct bytes elf_file_content_of(struct elf_file *file, const char *name)
{
    return elf_file_content(file, elf_file_section_named(file, name));
}

void elf_file_drop_content(struct elf_file *file, const char *name)
{
    struct elf_section *section = elf_file_section_named(file, name);

    if (!section)
        return;
    buffer_free(&section->unpacked);
    section->unpacking.done = false;
}
