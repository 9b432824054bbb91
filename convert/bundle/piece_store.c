#include "convert/bundle/piece_store.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/units.h"

#define MAX_STORE_BYTES (16 * GIB)
#define MAX_HELD_BYTES (16 * MIB)
/* Workspaces are plain memory up to this total, and scratch files beyond it. */
#define MAX_RESIDENT_BYTES (64 * MIB)
/* Where no scratch file can be made, as in a read-only root, memory has to do. */
#define MAX_MEMORY_FILE_BYTES (384 * MIB)

struct piece_store {
    pthread_mutex_t lock;
    uint64_t held_bytes;
    u32_array workspace_fds;
    int fd; /* -1 until it is needed */
    uint64_t size;
    uint64_t resident_bytes;
    bool in_memory;
    ARRAY(struct bytes) workspaces;
};

struct piece_store *piece_store_new(void)
{
    struct piece_store *store = NEW(struct piece_store);

    pthread_mutex_init(&store->lock, NULL);
    store->fd = -1;
    return store;
}

void piece_store_free(struct piece_store *store)
{
    if (!store)
        return;
    array_each (workspace, &store->workspaces)
        munmap((void *)workspace->data, workspace->size);
    array_free(&store->workspaces);
    array_each (fd, &store->workspace_fds)
        close((int)*fd);
    array_free(&store->workspace_fds);
    close_fd(&store->fd);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

static bool open_backing_file(struct piece_store *store, struct error *err)
{
    store->fd = scratch_file_open(err);
    store->in_memory = store->fd < 0;
    if (store->in_memory)
        store->fd = memfd_create("bundle", MFD_CLOEXEC);
    return store->fd >= 0;
}

static bool fail_for_room(const struct piece_store *store, uint64_t limit, struct error *err)
{
    error_set(err, 0, false, "the bundle unpacks to more than %s", format_size(limit).text);
    return store->in_memory && fail_advice(err, "set TMPDIR to a folder that you can write to.");
}

static bool put_in_file(struct piece_store *store, struct bytes bytes, uint64_t *offset,
                        struct error *err)
{
    if (store->fd < 0 && !open_backing_file(store, err))
        return false;

    uint64_t limit = store->in_memory ? MAX_MEMORY_FILE_BYTES : MAX_STORE_BYTES;

    if (store->size + bytes.size > limit)
        return fail_for_room(store, limit, err);
    if (lseek(store->fd, (off_t)store->size, SEEK_SET) < 0)
        return fail_errno(err, errno, "cannot use a scratch file");
    if (!scratch_file_write(store->fd, bytes, err))
        return false;
    *offset = store->size;
    store->size += bytes.size;
    return true;
}

bool piece_store_put(struct piece_store *store, struct buffer *bytes, struct stored_piece *piece,
                     struct error *err)
{
    bool ok = true;

    *piece = (struct stored_piece){.size = bytes->size};
    pthread_mutex_lock(&store->lock);
    if (store->held_bytes + bytes->size <= MAX_HELD_BYTES) {
        store->held_bytes += bytes->size;
        piece->held = bytes->data;
        *bytes = (struct buffer){0};
    } else {
        ok = put_in_file(store, buffer_bytes(bytes), &piece->offset, err);
    }
    pthread_mutex_unlock(&store->lock);
    return ok;
}

/* A full disk shows as a fault in a workspace that is written, so the kernel does the writing. */
bool piece_store_take(struct piece_store *store, struct stored_piece *piece, uint64_t skipped,
                      const struct workspace *workspace, uint64_t offset, struct error *err)
{
    size_t size = piece->size - skipped;
    ssize_t moved = (ssize_t)size;

    if (!piece->held)
        moved = read_at(store->fd, workspace->data + offset, size, piece->offset + skipped);
    else if (workspace->fd >= 0)
        moved = pwrite(workspace->fd, piece->held + skipped, size, (off_t)offset);
    else
        memcpy(workspace->data + offset, piece->held + skipped, size);
    if (moved != (ssize_t)size)
        return fail_errno(err, moved < 0 && errno != EFAULT ? errno : ENOSPC,
                          "cannot use a scratch file");
    pthread_mutex_lock(&store->lock);
    store->held_bytes -= piece->held ? piece->size : 0;
    pthread_mutex_unlock(&store->lock);
    free(piece->held);
    piece->held = NULL;
    return true;
}

static void *map_scratch_file(struct piece_store *store, uint64_t size, int *opened,
                              struct error *err)
{
    int fd = *opened = scratch_file_open(err);
    void *data = MAP_FAILED;

    if (fd < 0)
        return MAP_FAILED;
    if (ftruncate(fd, (off_t)size) == 0)
        data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        error_set(err, errno, false, "cannot map a scratch file of %s", format_size(size).text);
    array_push(&store->workspace_fds, (uint32_t)fd);
    return data;
}

static void *map_memory(uint64_t size, struct error *err)
{
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (data == MAP_FAILED)
        error_set(err, errno, false, "cannot map %s", format_size(size).text);
    else
        madvise(data, size, MADV_NOHUGEPAGE); /* huge pages would fill the holes */
    return data;
}

bool piece_store_workspace(struct piece_store *store, uint64_t size, uint64_t filled_bytes,
                           size_t run_count, struct workspace *workspace, struct error *err)
{
    uint64_t cost = MIN(size, filled_bytes + run_count * 2 * (uint64_t)getpagesize());
    void *data = MAP_FAILED;

    workspace->fd = -1;
    pthread_mutex_lock(&store->lock);

    uint64_t limit = store->in_memory ? MAX_MEMORY_FILE_BYTES : MAX_RESIDENT_BYTES;

    if (store->resident_bytes + cost <= limit) {
        store->resident_bytes += cost;
        data = map_memory(size, err);
    } else if (store->in_memory || cost > MAX_STORE_BYTES) {
        fail_for_room(store, store->in_memory ? limit : MAX_STORE_BYTES, err);
    } else {
        data = map_scratch_file(store, size, &workspace->fd, err);
    }
    if (data != MAP_FAILED)
        array_push(&store->workspaces, (struct bytes){data, size});
    pthread_mutex_unlock(&store->lock);
    workspace->data = data;
    return data != MAP_FAILED;
}
