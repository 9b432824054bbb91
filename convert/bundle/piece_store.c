#include "convert/bundle/piece_store.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/units.h"

#define MAX_STORE_BYTES (16 * GIB)
/* Workspaces are plain memory up to this total, and scratch files beyond it. */
#define MAX_RESIDENT_BYTES (64 * MIB)
/* Where no scratch file can be made, as in a read-only root, memory has to do. */
#define MAX_MEMORY_FILE_BYTES (384 * MIB)

struct piece_store {
    int fd; /* -1 until it is needed */
    uint64_t size;
    uint64_t resident_bytes;
    bool in_memory;
    ARRAY(struct bytes) workspaces;
};

struct piece_store *piece_store_new(void)
{
    struct piece_store *store = NEW(struct piece_store);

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
    close_fd(&store->fd);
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

bool piece_store_put(struct piece_store *store, struct bytes bytes, uint64_t *offset,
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

bool piece_store_get(struct piece_store *store, uint64_t offset, void *data, size_t size,
                     struct error *err)
{
    ssize_t got = read_at(store->fd, data, size, offset);

    if (got == (ssize_t)size)
        return true;
    /* A full disk shows as a fault in the workspace that is written. */
    return fail_errno(err, got < 0 && errno != EFAULT ? errno : ENOSPC,
                      "cannot use a scratch file");
}

static void *map_scratch_file(uint64_t size, struct error *err)
{
    int fd = scratch_file_open(err);
    void *data = MAP_FAILED;

    if (fd < 0)
        return MAP_FAILED;
    if (ftruncate(fd, (off_t)size) == 0)
        data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        error_set(err, errno, false, "cannot map a scratch file of %s", format_size(size).text);
    close(fd);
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

uint8_t *piece_store_workspace(struct piece_store *store, uint64_t size, uint64_t filled_bytes,
                               size_t run_count, struct error *err)
{
    uint64_t cost = MIN(size, filled_bytes + run_count * 2 * (uint64_t)getpagesize());
    uint64_t limit = store->in_memory ? MAX_MEMORY_FILE_BYTES : MAX_RESIDENT_BYTES;
    void *data = MAP_FAILED;

    if (store->resident_bytes + cost <= limit) {
        store->resident_bytes += cost;
        data = map_memory(size, err);
    } else if (store->in_memory || cost > MAX_STORE_BYTES) {
        fail_for_room(store, store->in_memory ? limit : MAX_STORE_BYTES, err);
    } else {
        data = map_scratch_file(size, err);
    }
    if (data == MAP_FAILED)
        return NULL;
    array_push(&store->workspaces, (struct bytes){data, size});
    return data;
}
