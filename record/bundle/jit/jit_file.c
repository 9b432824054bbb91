#include "record/bundle/jit/jit_file.h"

#include "format/support/cursor.h"

#define MAX_FILE_BYTES GIB
#define TURN_BYTES (4 * MIB)

enum { JITDUMP_MAGIC = 0x4a695444 };

static void start_over(struct jit_file *file, const struct desk *desk)
{
    outbox_forget(desk->outbox, file->about.id);
    file->about.id = 0;
    file->done_bytes = file->tail_bytes = 0;
}

static void advance(struct jit_file *file, struct bytes piece)
{
    size_t taken = MIN(piece.size, JIT_TAIL_BYTES),
           kept = MIN(file->tail_bytes, JIT_TAIL_BYTES - taken);

    memmove(file->tail, file->tail + file->tail_bytes - kept, kept);
    memcpy(file->tail + kept, piece.data + piece.size - taken, taken);
    file->tail_bytes = kept + taken;
    file->done_bytes += piece.size;
}

static bool start_over_if_rewritten(struct jit_file *file, const struct desk *desk,
                                    struct error *err)
{
    struct bytes found = {0};

    if (file->tail_bytes && file->held.status.size >= file->done_bytes &&
        !courier_read(desk->courier, &file->held, file->done_bytes - file->tail_bytes,
                      file->tail_bytes, &found, err))
        return false;
    if (!bytes_equal(found, (struct bytes){file->tail, file->tail_bytes}))
        start_over(file, desk);
    return true;
}

static bool copy_next_piece(struct jit_file *file, const struct desk *desk, uint64_t end,
                            struct error *err)
{
    struct bytes piece;

    if (!desk_has_time(desk, err) ||
        !courier_read(desk->courier, &file->held, file->done_bytes,
                      MIN(end - file->done_bytes, COURIER_MAX_READ_BYTES), &piece, err))
        return false;

    struct cursor start = cursor_over(piece);

    if (file->about.kind == BUNDLE_JITDUMP && !file->done_bytes &&
        cursor_u32(&start) != JITDUMP_MAGIC)
        return fail(err, "it is not a jitdump");
    if (!file->about.id) {
        file->about.id = outbox_new_id(desk->outbox);
        file->about.inode = file->held.status.inode;
        outbox_put_file(desk->outbox, file->about.id, &file->about);
    }
    if (!outbox_put_piece(desk->outbox, file->about.id, file->about.id, file->done_bytes, piece,
                          err))
        return false;
    advance(file, piece);
    return true;
}

static bool copy_up_to(struct jit_file *file, const struct desk *desk, uint64_t end,
                       struct error *err)
{
    while (file->done_bytes < MIN(end, MAX_FILE_BYTES))
        if (!copy_next_piece(file, desk, end, err))
            return false;
    return end <= MAX_FILE_BYTES || file->done_bytes < MAX_FILE_BYTES ||
           fail(err, "only its first %s are kept", format_size(MAX_FILE_BYTES).text);
}

bool jit_file_follow(struct jit_file *file, const struct desk *desk, bool completely,
                     struct error *err)
{
    uint64_t end = file->held.status.solid_size;

    if (!start_over_if_rewritten(file, desk, err))
        return false;
    if (end < sizeof(uint32_t))
        return true;
    return copy_up_to(file, desk, completely ? end : MIN(end, file->done_bytes + TURN_BYTES), err);
}

bool jit_file_skip(struct jit_file *file, const struct desk *desk, struct error *err)
{
    size_t size = MIN(file->held.status.size, JIT_TAIL_BYTES);
    struct bytes tail;

    start_over(file, desk);
    file->done_bytes = file->held.status.size - size;
    if (!courier_read(desk->courier, &file->held, file->done_bytes, size, &tail, err))
        return false;
    advance(file, tail);
    return true;
}

bool jit_file_copy(struct jit_file *file, const struct desk *desk, struct error *err)
{
    start_over(file, desk);
    file->about.size = file->held.status.solid_size;
    return copy_up_to(file, desk, file->about.size, err);
}

void jit_file_end(struct jit_file *file, const struct desk *desk)
{
    start_over(file, desk);
    courier_close(desk->courier, &file->held);
}
