#include "convert/bundle/shelf.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/units.h"

#define MAX_SHELF_BYTES (16 * GIB)
/* Workspaces are plain memory up to this total, and scratch files beyond it. */
#define MAX_RESIDENT_BYTES (64 * MIB)
/* Where no scratch file can be made, as in a read-only root, memory has to do. */
#define MAX_MEMORY_FILE_BYTES (384 * MIB)

struct shelf {
    int fd; /* -1 until it is needed */
    uint64_t size;
    uint64_t resident_bytes;
    bool in_memory;
    ARRAY(struct bytes) workspaces;
};

struct shelf *shelf_new(void)
{
    struct shelf *shelf = NEW(struct shelf);

    shelf->fd = -1;
    return shelf;
}

void shelf_free(struct shelf *shelf)
{
    if (!shelf)
        return;
    array_each (workspace, &shelf->workspaces)
        munmap((void *)workspace->data, workspace->size);
    array_free(&shelf->workspaces);
    close_fd(&shelf->fd);
    free(shelf);
}

static bool open_store(struct shelf *shelf, struct error *err)
{
    shelf->fd = scratch_file_open(err);
    shelf->in_memory = shelf->fd < 0;
    if (shelf->in_memory)
        shelf->fd = memfd_create("bundle", MFD_CLOEXEC);
    return shelf->fd >= 0;
}

static bool fail_for_room(const struct shelf *shelf, uint64_t limit, struct error *err)
{
    error_set(err, 0, false, "the bundle unpacks to more than %s", format_size(limit).text);
    return shelf->in_memory && fail_advice(err, "set TMPDIR to a folder that you can write to.");
}

bool shelf_put(struct shelf *shelf, struct bytes bytes, uint64_t *offset, struct error *err)
{
    if (shelf->fd < 0 && !open_store(shelf, err))
        return false;

    uint64_t limit = shelf->in_memory ? MAX_MEMORY_FILE_BYTES : MAX_SHELF_BYTES;

    if (shelf->size + bytes.size > limit)
        return fail_for_room(shelf, limit, err);
    if (lseek(shelf->fd, (off_t)shelf->size, SEEK_SET) < 0)
        return fail_errno(err, errno, "cannot use a scratch file");
    if (!scratch_file_write(shelf->fd, bytes, err))
        return false;
    *offset = shelf->size;
    shelf->size += bytes.size;
    return true;
}

bool shelf_get(struct shelf *shelf, uint64_t offset, void *data, size_t size, struct error *err)
{
    ssize_t got = read_at(shelf->fd, data, size, offset);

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

uint8_t *shelf_workspace(struct shelf *shelf, uint64_t size, uint64_t filled_bytes,
                         size_t run_count, struct error *err)
{
    uint64_t cost = MIN(size, filled_bytes + run_count * 2 * (uint64_t)getpagesize());
    uint64_t limit = shelf->in_memory ? MAX_MEMORY_FILE_BYTES : MAX_RESIDENT_BYTES;
    void *data = MAP_FAILED;

    if (shelf->resident_bytes + cost <= limit) {
        shelf->resident_bytes += cost;
        data = map_memory(size, err);
    } else if (shelf->in_memory || cost > MAX_SHELF_BYTES) {
        fail_for_room(shelf, shelf->in_memory ? limit : MAX_SHELF_BYTES, err);
    } else {
        data = map_scratch_file(size, err);
    }
    if (data == MAP_FAILED)
        return NULL;
    array_push(&shelf->workspaces, (struct bytes){data, size});
    return data;
}
