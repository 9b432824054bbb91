/* Finds the chunks of a file, also after damage. */
#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#include "format/chunk.h"
#include "format/support/file.h"

enum { WINDOW_BYTES = 128 << 10, SIGNATURE_OFFSET = 8 };

struct scan {
    int fd;
    uint64_t file_bytes;
    uint8_t *window;
    uint64_t window_offset;
    size_t window_bytes;
    int error;
};

/* The bytes from `offset` on: at least a header's worth, unless the file ends first. */
static struct bytes peek(struct scan *scan, uint64_t offset)
{
    uint64_t wanted_end = MIN(offset + CHUNK_MAX_HEADER_BYTES, scan->file_bytes);

    if (offset >= scan->file_bytes)
        return (struct bytes){0};
    if (offset < scan->window_offset || wanted_end > scan->window_offset + scan->window_bytes) {
        ssize_t got =
            read_at(scan->fd, scan->window, MIN(WINDOW_BYTES, scan->file_bytes - offset), offset);

        if (got < 0)
            scan->error = errno;
        scan->window_offset = offset;
        scan->window_bytes = (size_t)MAX(got, 0);
    }

    size_t skip = offset - scan->window_offset;

    return (struct bytes){scan->window + skip, scan->window_bytes - skip};
}

static bool body_is_whole(struct scan *scan, const struct chunk *chunk)
{
    uint64_t end = chunk_end(chunk);
    uLong crc = 0;

    if (end > scan->file_bytes || chunk->payload_bytes > CHUNK_MAX_PAYLOAD_BYTES ||
        chunk->packed_bytes > CHUNK_MAX_PACKED_BYTES)
        return false;
    if (chunk_is_checked_late(chunk))
        return true;
    for (uint64_t offset = end - chunk->packed_bytes; offset < end;) {
        struct bytes bytes = peek(scan, offset);
        size_t size = MIN(bytes.size, end - offset);

        if (!size)
            return false;
        crc = crc32_z(crc, bytes.data, size);
        offset += size;
    }
    return crc == chunk->packed_crc;
}

/* The first place from `offset` on where a header might start. */
static uint64_t next_candidate(struct scan *scan, uint64_t offset)
{
    static const char mark[] = {'R', 'I', 'N', 'G'};

    for (;;) {
        struct bytes bytes = peek(scan, offset + SIGNATURE_OFFSET);

        if (bytes.size < CHUNK_HEADER_BYTES - SIGNATURE_OFFSET)
            return scan->file_bytes;

        const uint8_t *found = memmem(bytes.data, bytes.size, mark, sizeof mark);

        if (found)
            return offset + (uint64_t)(found - bytes.data);
        offset += bytes.size - sizeof mark;
    }
}

static void note_damage(struct chunk_index *index, uint64_t from, uint64_t to)
{
    index->damaged_bytes += to - from;
    index->damaged_places += to > from;
}

static bool scan_chunks(struct scan *scan, struct chunk_index *index, struct error *err)
{
    uint64_t good_end = 0, wasted_bytes = 0;
    bool unpacked_file = false;

    for (uint64_t offset = 0; offset < scan->file_bytes && !scan->error;) {
        struct chunk chunk;

        /* An unpacked header that a search finds in a packed file is the copy inside a frame. */
        if (!chunk_parse_header(peek(scan, offset), &chunk) ||
            (!chunk.packed_bytes && offset != good_end && !unpacked_file)) {
            offset = next_candidate(scan, offset + 1);
            continue;
        }
        if (chunk.version > CHUNK_VERSION) {
            error_set(err, 0, false, "it has format version %u, and this Ringtape reads up to %d",
                      chunk.version, CHUNK_VERSION);
            return fail_advice(err, "install the release that wrote it, or a later one.");
        }
        chunk.offset = offset;
        if (body_is_whole(scan, &chunk)) {
            note_damage(index, good_end, offset);
            array_push(&index->chunks, chunk);
            offset = good_end = chunk_end(&chunk);
            unpacked_file = !chunk.packed_bytes;
            continue;
        }
        /* A cut chunk may have another tape after it, so search within; but not without end. */
        array_push(&index->broken, chunk);
        if (chunk_end(&chunk) <= scan->file_bytes)
            wasted_bytes += chunk.packed_bytes;
        offset = wasted_bytes / 4 > scan->file_bytes ? chunk_end(&chunk) : offset + 1;
    }
    note_damage(index, good_end, scan->file_bytes);
    index->ends_in_damage = good_end < scan->file_bytes;
    return !scan->error || fail_errno(err, scan->error, "cannot read it");
}

bool chunk_index_read(int fd, struct chunk_index *index, struct error *err)
{
    struct stat status;

    *index = (struct chunk_index){0};
    if (fstat(fd, &status) != 0)
        return fail_errno(err, errno, "cannot read it");
    index->file_bytes = (uint64_t)status.st_size;

    struct scan scan = {fd, index->file_bytes, memory_alloc(WINDOW_BYTES)};
    bool ok = scan_chunks(&scan, index, err);

    free(scan.window);
    return ok;
}

void chunk_index_free(struct chunk_index *index)
{
    array_free(&index->chunks);
    array_free(&index->broken);
}
