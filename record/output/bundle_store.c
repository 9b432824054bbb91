#include "record/output/bundle_store.h"

#include <errno.h>
#include <unistd.h>

#include "format/support/file.h"

struct stored_chunk {
    uint32_t group;
    uint32_t last_segment;
    uint64_t offset;
    size_t size;
};

struct bundle_store {
    int fd;
    ARRAY(struct stored_chunk) chunks; /* by offset */
    uint64_t file_bytes, live_bytes, dropped_bytes;
};

struct bundle_store *bundle_store_new(struct error *err)
{
    int fd = scratch_file_open(err);

    if (fd < 0)
        return NULL;

    struct bundle_store *store = NEW(struct bundle_store);

    store->fd = fd;
    return store;
}

void bundle_store_free(struct bundle_store *store)
{
    if (!store)
        return;
    close_fd(&store->fd);
    array_free(&store->chunks);
    free(store);
}

static bool fail_store(int code, struct error *err)
{
    error_set(err, code, false, "cannot keep the bundle in a scratch file");
    return fail_advice(err, "set TMPDIR to a folder with more room, or use --bundle none.");
}

static bool write_at(struct bundle_store *store, uint64_t offset, struct bytes chunk,
                     struct error *err)
{
    return (lseek(store->fd, (off_t)offset, SEEK_SET) >= 0 &&
            write_all(store->fd, chunk.data, chunk.size)) ||
           fail_store(errno, err);
}

static bool read_chunk(const struct bundle_store *store, const struct stored_chunk *chunk,
                       struct buffer *out, struct error *err)
{
    out->size = 0;

    ssize_t size = read_at(store->fd, buffer_room(out, chunk->size), chunk->size, chunk->offset);

    out->size = chunk->size;
    return size == (ssize_t)chunk->size || fail_store(size < 0 ? errno : EIO, err);
}

bool bundle_store_add(struct bundle_store *store, uint32_t group, struct bytes chunk,
                      struct error *err)
{
    if (!write_at(store, store->file_bytes, chunk, err))
        return false;
    array_push(&store->chunks,
               (struct stored_chunk){group, UINT32_MAX, store->file_bytes, chunk.size});
    store->file_bytes += chunk.size;
    store->live_bytes += chunk.size;
    return true;
}

void bundle_store_forget(struct bundle_store *store, uint32_t group, uint32_t segment)
{
    array_each (chunk, &store->chunks)
        if (chunk->group == group)
            chunk->last_segment = MIN(chunk->last_segment, segment);
}

static bool close_holes(struct bundle_store *store, struct error *err)
{
    struct buffer data = {0};
    bool ok = true;

    store->file_bytes = 0;
    array_each (chunk, &store->chunks) {
        if (ok && chunk->offset != store->file_bytes)
            ok = read_chunk(store, chunk, &data, err) &&
                 write_at(store, store->file_bytes, buffer_bytes(&data), err);
        chunk->offset = store->file_bytes;
        store->file_bytes += chunk->size;
    }
    buffer_free(&data);
    return ok && (ftruncate(store->fd, (off_t)store->file_bytes) == 0 || fail_store(errno, err));
}

bool bundle_store_prune(struct bundle_store *store, uint32_t segment, struct error *err)
{
    size_t kept = 0;

    array_each (chunk, &store->chunks) {
        if (chunk->last_segment >= segment) {
            store->chunks.items[kept++] = *chunk;
        } else {
            store->live_bytes -= chunk->size;
            store->dropped_bytes += chunk->size;
        }
    }
    store->chunks.count = kept;
    return store->file_bytes <= store->live_bytes + store->live_bytes / 2 ||
           close_holes(store, err);
}

bool bundle_store_replay(struct bundle_store *store, struct tape_file *file, struct error *err)
{
    struct buffer data = {0};
    bool ok = true;

    array_each (chunk, &store->chunks)
        ok = ok && read_chunk(store, chunk, &data, err) &&
             tape_file_put(file, buffer_bytes(&data), false, err);
    buffer_free(&data);
    return ok;
}

uint64_t bundle_store_bytes(const struct bundle_store *store)
{
    return store->live_bytes;
}

uint64_t bundle_store_dropped_bytes(const struct bundle_store *store)
{
    return store->dropped_bytes;
}
