#include "record/bundler/jit_read.h"

#include <errno.h>

#include "format/support/cursor.h"
#include "format/support/file.h"
#include "format/support/hash.h"

enum { JITDUMP_MAGIC = 0x4a695444, PIECE_BYTES = 512 << 10, TAIL_BYTES = 64 };

/* Of the bytes before `end`, as far as the file has them. */
static uint64_t hash_tail(int fd, uint64_t end)
{
    uint8_t tail[TAIL_BYTES];
    size_t size = MIN(end, sizeof tail);
    ssize_t got = read_at(fd, tail, size, end - size);

    return end ? hash_bytes((struct bytes){tail, (size_t)MAX(got, 0)}) : 0;
}

static bool put_piece(int fd, const struct bundler_request *request, struct bundle_piece *piece,
                      struct buffer *payload, struct error *err)
{
    size_t size = MIN(request->file_bytes - piece->offset, PIECE_BYTES);
    ssize_t got = read_at(fd, buffer_room(&piece->data, size), size, piece->offset);

    if (got < 0)
        return fail_errno(err, errno, "cannot read it");
    piece->data.size = (size_t)got;

    struct cursor start = cursor_over(buffer_bytes(&piece->data));

    if (got && !piece->offset && request->file.kind == BUNDLE_JITDUMP &&
        cursor_u32(&start) != JITDUMP_MAGIC)
        return fail(err, "it is not a jitdump");
    if (got)
        wire_encode(&tape_bundle_schema,
                    &(struct tape_bundle){{(struct bundle_file *)&request->file, 1}, {piece, 1}},
                    payload);
    return true;
}

bool jit_read(int fd, const struct bundler_request *request, struct bundler_reply *reply,
              struct buffer *payload, struct error *err)
{
    struct bundle_piece piece = {request->file.id, request->position.done_bytes, request->time_ns,
                                 .after_ns = request->after_ns};
    uint64_t end = request->file_bytes;

    if (!request->skips) {
        reply->rewritten =
            end < piece.offset || hash_tail(fd, piece.offset) != request->position.tail_hash;

        bool ok = reply->rewritten || put_piece(fd, request, &piece, payload, err);

        end = piece.offset + piece.data.size;
        reply->more = piece.data.size && end < request->file_bytes;
        buffer_free(&piece.data);
        if (!ok)
            return false;
    }
    reply->position = (struct jit_position){end, hash_tail(fd, end)};
    return true;
}
