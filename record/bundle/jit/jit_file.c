#include "record/bundle/jit/jit_file.h"

#include <errno.h>

#define MAX_FILE_BYTES GIB
#define TURN_BYTES (4 * MIB)

static void start_over(struct jit_file *file, const struct bundle_context *context)
{
    outbox_forget(context->outbox, file->about.id);
    file->about.id = 0;
    file->position = (struct jit_position){0};
    file->modified_ns = 0;
}

static bool call_once(const struct jit_file *file, const struct bundle_context *context,
                      const struct bundler_request *request, struct bundler_reply *reply,
                      struct error *err)
{
    return bundle_has_time(context, err) &&
           bundler_link_give_held(context->bundler, context->opener, &file->held, err) &&
           bundle_call(context, request->file.id, *request, reply, err);
}

/* Moves on by one piece, or to the end if `request` skips. `*more` is whether that was not the
 * last. */
static bool advance(struct jit_file *file, const struct bundle_context *context,
                    struct bundler_request request, bool *more, struct error *err)
{
    struct bundler_reply reply = {0};

    request.action = BUNDLER_READ_JIT;
    request.position = file->position;
    request.file = file->about;
    request.file.id = file->about.id ?: outbox_new_id(context->outbox);
    request.file.inode = file->held.status.inode;

    bool ok = call_once(file, context, &request, &reply, err) ||
              (err->code == ECHILD && call_once(file, context, &request, &reply, err));

    if (ok && reply.chunk.size)
        file->about.id = request.file.id;
    /* Whatever the bundler says, each round gets further or starts the file again. */
    *more = reply.rewritten ? request.position.done_bytes > 0
                            : reply.more && reply.position.done_bytes > request.position.done_bytes;
    if (ok && reply.rewritten)
        start_over(file, context);
    else if (ok)
        file->position = reply.position;
    wire_free(&bundler_reply_schema, &reply);
    return ok;
}

/* The time of the last write is often earlier than the look that finds it. */
static uint64_t written_by_ns(const struct jit_file *file)
{
    uint64_t written_ns = file_time_on_tape(file->held.status.modified_ns) + file_time_step_ns();

    return written_ns > file->quiet_ns ? MIN(written_ns, now_ns()) : now_ns();
}

static bool copy_up_to(struct jit_file *file, const struct bundle_context *context, uint64_t end,
                       struct error *err)
{
    struct bundler_request request = {.file_bytes = MIN(end, MAX_FILE_BYTES),
                                      .after_ns = file->quiet_ns,
                                      .time_ns = written_by_ns(file)};

    for (bool more = true; more;)
        if (!advance(file, context, request, &more, err))
            return false;
    return end <= MAX_FILE_BYTES ||
           fail(err, "only its first %s are kept", format_size(MAX_FILE_BYTES).text);
}

bool jit_file_follow(struct jit_file *file, const struct bundle_context *context,
                     uint64_t looked_ns, bool completely, struct error *err)
{
    const struct file_status *status = &file->held.status;
    uint64_t size = status->solid_size;
    uint64_t end = completely ? size : MIN(size, file->position.done_bytes + TURN_BYTES);
    bool has_changed =
        size != file->position.done_bytes || status->modified_ns != file->modified_ns;

    if (size < sizeof(uint32_t))
        start_over(file, context);
    else if (has_changed && !copy_up_to(file, context, end, err))
        return false;
    else if (has_changed)
        file->grew_ns = looked_ns;
    if (end == size) {
        file->modified_ns = status->modified_ns;
        file->quiet_ns = looked_ns;
    }
    return true;
}

bool jit_file_skip(struct jit_file *file, const struct bundle_context *context, struct error *err)
{
    start_over(file, context);
    return advance(file, context,
                   (struct bundler_request){.file_bytes = file->held.status.size, .skips = true},
                   &(bool){false}, err);
}

bool jit_file_copy(struct jit_file *file, const struct bundle_context *context, struct error *err)
{
    start_over(file, context);
    file->about.size = file->held.status.solid_size;
    return copy_up_to(file, context, file->about.size, err);
}

void jit_file_end(struct jit_file *file, const struct bundle_context *context)
{
    start_over(file, context);
    opener_close(context->opener, &file->held);
}
