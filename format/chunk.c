#include "format/chunk.h"

#include <errno.h>
#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "format/support/cursor.h"
#include "format/support/file.h"

#define SKIPPABLE_MAGIC UINT32_C(0x184d2a5a)

enum { SIGNATURE_BYTES = 8, CRC_OFFSET = 20 };

static const char *const signatures[] = {
    [CHUNK_FORMAT_TAPE] = "RINGTAPE",
    [CHUNK_FORMAT_PROFILE] = "RINGPROF",
};

static uint32_t header_crc(const uint8_t *header, size_t size)
{
    const size_t after = CRC_OFFSET + sizeof(uint32_t);

    return (uint32_t)crc32_z(crc32_z(0, header, CRC_OFFSET), header + after, size - after);
}

static void put_header(const struct chunk *chunk, struct buffer *out)
{
    const struct chunk_header *header = &chunk->header;
    size_t start = out->size;

    buffer_put_u32(out, SKIPPABLE_MAGIC);
    buffer_put_u32(out, CHUNK_HEADER_BYTES - 8);
    buffer_put(out, signatures[header->format], SIGNATURE_BYTES);
    buffer_put_u16(out, CHUNK_VERSION);
    buffer_put_u16(out, header->kind);
    buffer_put_u32(out, 0);
    buffer_put_u64(out, header->recording);
    buffer_put_u32(out, header->segment);
    buffer_put_u32(out, header->sequence);
    buffer_put_u64(out, header->first_ns);
    buffer_put_u64(out, header->last_ns);
    buffer_put_u32(out, header->count);
    buffer_put_u32(out, header->side_band_count);
    buffer_put_u32(out, chunk->payload_bytes);
    buffer_put_u32(out, chunk->packed_bytes);
    buffer_put_u32(out, chunk->packed_crc);
    buffer_put_u32(out, 0);

    uint32_t crc = header_crc(out->data + start, CHUNK_HEADER_BYTES);

    memcpy(out->data + start + CRC_OFFSET, &crc, sizeof crc);
}

static bool parse_signature(struct bytes signature, enum chunk_format *format)
{
    for (size_t i = 0; signature.data && i < COUNT_OF(signatures); i++) {
        *format = (enum chunk_format)i;
        if (memcmp(signature.data, signatures[i], SIGNATURE_BYTES) == 0)
            return true;
    }
    return false;
}

bool chunk_parse_header(struct bytes bytes, struct chunk *chunk)
{
    struct cursor cursor = cursor_over(bytes);
    struct chunk_header *header = &chunk->header;

    *chunk = (struct chunk){0};
    if (cursor_u32(&cursor) != SKIPPABLE_MAGIC)
        return false;
    chunk->header_bytes = cursor_u32(&cursor) + 8;
    if (chunk->header_bytes < CHUNK_HEADER_BYTES || chunk->header_bytes % 8 ||
        chunk->header_bytes > MIN(bytes.size, CHUNK_MAX_HEADER_BYTES) ||
        !parse_signature(cursor_bytes(&cursor, SIGNATURE_BYTES), &header->format))
        return false;
    chunk->version = cursor_u16(&cursor);
    header->kind = cursor_u16(&cursor);
    if (cursor_u32(&cursor) != header_crc(bytes.data, chunk->header_bytes))
        return false;
    header->recording = cursor_u64(&cursor);
    header->segment = cursor_u32(&cursor);
    header->sequence = cursor_u32(&cursor);
    header->first_ns = cursor_u64(&cursor);
    header->last_ns = cursor_u64(&cursor);
    header->count = cursor_u32(&cursor);
    header->side_band_count = cursor_u32(&cursor);
    chunk->payload_bytes = cursor_u32(&cursor);
    chunk->packed_bytes = cursor_u32(&cursor);
    chunk->packed_crc = cursor_u32(&cursor);
    return true;
}

bool chunk_is_exactly(struct bytes bytes, const struct chunk_header *header)
{
    struct buffer expected = {0};
    struct chunk chunk;

    if (!chunk_parse_header(bytes, &chunk))
        return false;

    struct bytes frame = {bytes.data + CHUNK_HEADER_BYTES, bytes.size - CHUNK_HEADER_BYTES};

    put_header(&(struct chunk){*header, .packed_bytes = (uint32_t)frame.size,
                               .packed_crc = (uint32_t)crc32_z(0, frame.data, frame.size),
                               .payload_bytes = chunk.payload_bytes},
               &expected);

    bool same = memcmp(expected.data, bytes.data, expected.size) == 0;

    buffer_free(&expected);
    return same && chunk.payload_bytes <= CHUNK_MAX_PAYLOAD_BYTES &&
           ZSTD_findFrameCompressedSize(frame.data, frame.size) == frame.size;
}

struct chunk_packer {
    ZSTD_CCtx *zstd;
    struct buffer content;
};

struct chunk_packer *chunk_packer_new(int level)
{
    struct chunk_packer *packer = NEW(struct chunk_packer);

    packer->zstd = allocated(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
    return packer;
}

void chunk_packer_free(struct chunk_packer *packer)
{
    if (!packer)
        return;
    ZSTD_freeCCtx(packer->zstd);
    buffer_free(&packer->content);
    free(packer);
}

void chunk_pack(struct chunk_packer *packer, const struct chunk_header *header,
                struct bytes payload, struct buffer *out)
{
    struct chunk chunk = {.header = *header, .payload_bytes = (uint32_t)payload.size};
    struct buffer *content = &packer->content;

    /* `zstd -d` drops skippable frames. With this copy of the header, its output is a tape too. */
    content->size = 0;
    put_header(&chunk, content);
    buffer_put(content, payload.data, payload.size);

    size_t room = ZSTD_compressBound(content->size);
    uint8_t *packed = buffer_room(out, CHUNK_HEADER_BYTES + room) + CHUNK_HEADER_BYTES;
    size_t size = ZSTD_compress2(packer->zstd, packed, room, content->data, content->size);

    /* With that much room, zstd has no other way to fail. */
    if (ZSTD_isError(size))
        out_of_memory();
    chunk.packed_bytes = (uint32_t)size;
    chunk.packed_crc = (uint32_t)crc32_z(0, packed, size);
    put_header(&chunk, out);
    out->size += size;
}

struct chunk_unpacker {
    ZSTD_DCtx *zstd;
    struct buffer packed, content;
};

struct chunk_unpacker *chunk_unpacker_new(void)
{
    struct chunk_unpacker *unpacker = NEW(struct chunk_unpacker);

    unpacker->zstd = allocated(ZSTD_createDCtx());
    return unpacker;
}

void chunk_unpacker_free(struct chunk_unpacker *unpacker)
{
    if (!unpacker)
        return;
    ZSTD_freeDCtx(unpacker->zstd);
    buffer_free(&unpacker->packed);
    buffer_free(&unpacker->content);
    free(unpacker);
}

static bool read_body(int fd, const struct chunk *chunk, size_t size, struct buffer *out,
                      struct error *err)
{
    ssize_t got = read_at(fd, buffer_room(out, size), size, chunk->offset + chunk->header_bytes);

    if (got < 0)
        return fail_errno(err, errno, "cannot read the chunk at byte %" PRIu64, chunk->offset);
    return (size_t)got == size ||
           fail(err, "the file ends in the chunk at byte %" PRIu64, chunk->offset);
}

bool chunk_unpack(struct chunk_unpacker *unpacker, int fd, const struct chunk *chunk,
                  struct bytes *payload, struct error *err)
{
    if (chunk->payload_bytes > CHUNK_MAX_PAYLOAD_BYTES ||
        chunk->packed_bytes > CHUNK_MAX_PACKED_BYTES)
        return fail(err, "the chunk at byte %" PRIu64 " is larger than the limit of %d MiB",
                    chunk->offset, CHUNK_MAX_PAYLOAD_BYTES >> 20);
    if (!chunk->packed_bytes) {
        bool ok = read_body(fd, chunk, chunk->payload_bytes, &unpacker->content, err);

        *payload = (struct bytes){unpacker->content.data, chunk->payload_bytes};
        return ok;
    }
    if (!read_body(fd, chunk, chunk->packed_bytes, &unpacker->packed, err))
        return false;

    if (chunk_is_checked_late(chunk) &&
        crc32_z(0, unpacker->packed.data, chunk->packed_bytes) != chunk->packed_crc)
        return fail(err, "the chunk at byte %" PRIu64 " has changed", chunk->offset);

    size_t expected = (size_t)chunk->header_bytes + chunk->payload_bytes;
    uint8_t *content = buffer_room(&unpacker->content, expected);
    size_t size = ZSTD_decompressDCtx(unpacker->zstd, content, expected, unpacker->packed.data,
                                      chunk->packed_bytes);

    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
        out_of_memory();
    if (size != expected)
        return fail(err, "the chunk at byte %" PRIu64 " does not unpack: %s", chunk->offset,
                    ZSTD_isError(size) ? ZSTD_getErrorName(size) : "it has the wrong size");
    *payload = (struct bytes){content + chunk->header_bytes, chunk->payload_bytes};
    return true;
}
