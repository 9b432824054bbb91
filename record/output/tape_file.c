#include "record/output/tape_file.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/units.h"

#define SYNC_INTERVAL_NS (2 * NS_PER_S)

/* More than a disk block, so that one bad block cannot hit both copies of a chunk. */
enum { COPY_DISTANCE_BYTES = 8 << 10 };

struct second_copy {
    struct buffer chunk;
    uint64_t due_at_bytes;
};

struct tape_file {
    int fd;
    char *name;
    bool regular;
    struct syncer *syncer;
    struct queue *queue;
    uint64_t written_bytes, waiting_bytes;
    ARRAY(struct second_copy) copies; /* oldest first */
    uint64_t synced_ns, synced_bytes;
};

struct tape_file *tape_file_new(int fd, const char *name, struct syncer *syncer,
                                struct queue *queue)
{
    struct tape_file *file = NEW(struct tape_file);
    struct stat status;

    file->fd = fd;
    file->name = string_copy(name);
    file->regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    file->syncer = syncer;
    file->queue = queue;
    file->synced_ns = now_ns();
    return file;
}

static void start_sync(struct tape_file *file)
{
    if (file->regular && file->synced_bytes < file->written_bytes)
        syncer_add(file->syncer, file->fd);
    file->synced_ns = now_ns();
    file->synced_bytes = file->written_bytes;
}

void tape_file_free(struct tape_file *file)
{
    if (!file)
        return;
    start_sync(file);
    close_fd(&file->fd);
    array_each (copy, &file->copies)
        buffer_free(&copy->chunk);
    array_free(&file->copies);
    free(file->name);
    free(file);
}

bool tape_kind_is_doubled(enum tape_kind kind)
{
    return kind == TAPE_HEADER || kind == TAPE_SNAPSHOT || kind == TAPE_SIDE_BAND;
}

static bool fail_write(const struct tape_file *file, int code, struct error *err)
{
    error_set(err, code, false, "cannot write %s after %s", file->name,
              format_size(file->written_bytes).text);
    if (code == ENOSPC || code == EDQUOT)
        return fail_advice(err, "what was written can be converted. Free some space, or bound the "
                                "recording with --max-size and --rotate.");
    if (code == EFBIG)
        return fail_advice(err, "what was written can be converted. Raise the file size limit "
                                "(ulimit -f), or use --rotate.");
    if (code == EPIPE)
        return fail_advice(err, "its reader has gone; what that took can be converted.");
    return fail_advice(err, "what was written can be converted.");
}

/* So that zstd accepts the file, and --append finds a clean end. Readers cope if this fails. */
static void take_back(const struct tape_file *file, size_t bytes)
{
    off_t end = lseek(file->fd, 0, SEEK_CUR);

    if (file->regular && bytes && end >= (off_t)bytes && ftruncate(file->fd, end - (off_t)bytes))
        return;
}

static bool write_chunk(struct tape_file *file, struct bytes chunk, struct error *err)
{
    /* A write returns only when all of it is taken, so small ones show a slow reader's progress. */
    size_t step = file->regular ? chunk.size : PIPE_BUF;

    for (size_t done = 0; done < chunk.size;) {
        ssize_t written = write(file->fd, chunk.data + done, MIN(step, chunk.size - done));
        int code = errno;

        if (written >= 0) {
            done += (size_t)written;
            queue_note_progress(file->queue);
        } else if (code == EAGAIN) {
            poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, -1);
        } else if (code != EINTR) {
            take_back(file, done);
            return fail_write(file, code, err);
        }
    }
    file->written_bytes += chunk.size;
    return true;
}

static bool write_copies(struct tape_file *file, uint64_t due_at_bytes, struct error *err)
{
    while (file->copies.count && file->copies.items->due_at_bytes <= due_at_bytes) {
        struct second_copy *copy = file->copies.items;

        if (!write_chunk(file, buffer_bytes(&copy->chunk), err))
            return false;
        file->waiting_bytes -= copy->chunk.size;
        buffer_free(&copy->chunk);
        memmove(copy, copy + 1, --file->copies.count * sizeof *copy);
    }
    return true;
}

static bool check_syncs(const struct tape_file *file, struct error *err)
{
    int code = syncer_failure(file->syncer);

    return !code || fail_write(file, code, err);
}

bool tape_file_put(struct tape_file *file, struct bytes chunk, bool twice, struct error *err)
{
    if (!write_chunk(file, chunk, err))
        return false;
    if (twice) {
        struct second_copy *copy = array_add(&file->copies);

        buffer_put(&copy->chunk, chunk.data, chunk.size);
        copy->due_at_bytes = file->written_bytes + COPY_DISTANCE_BYTES;
        file->waiting_bytes += chunk.size;
    }
    if (!write_copies(file, file->written_bytes, err))
        return false;
    if (now_ns() - file->synced_ns >= SYNC_INTERVAL_NS && syncer_is_idle(file->syncer))
        start_sync(file);
    return check_syncs(file, err);
}

bool tape_file_flush(struct tape_file *file, struct error *err)
{
    return write_copies(file, UINT64_MAX, err);
}

bool tape_file_sync(struct tape_file *file, struct error *err)
{
    start_sync(file);
    syncer_wait(file->syncer);
    return check_syncs(file, err);
}

uint64_t tape_file_bytes(const struct tape_file *file)
{
    return file->written_bytes + file->waiting_bytes;
}
