#include "convert/assemble/sorter.h"

#include <errno.h>

#include "format/support/file.h"

enum { READ_AHEAD_RECORDS = 512 };

/* A sorted run: what was read of it, and where the rest lies in the file. */
struct run {
    struct buffer records;
    size_t position;
    uint64_t offset, end;
};

struct sorter {
    size_t record_bytes, memory_bytes;
    int (*compare)(const void *, const void *);
    struct buffer unsorted;
    int fd;
    uint64_t file_bytes;
    ARRAY(struct run) runs; /* while merging, a heap by their first records */
    bool merging;
};

struct sorter *sorter_new(size_t record_bytes, int (*compare)(const void *, const void *),
                          size_t memory_bytes)
{
    struct sorter *sorter = NEW(struct sorter);

    *sorter = (struct sorter){record_bytes, memory_bytes, compare, .fd = -1};
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    array_each (run, &sorter->runs)
        buffer_free(&run->records);
    array_free(&sorter->runs);
    buffer_free(&sorter->unsorted);
    close_fd(&sorter->fd);
    free(sorter);
}

static void sort_in_memory(struct sorter *sorter)
{
    qsort(sorter->unsorted.data, sorter->unsorted.size / sorter->record_bytes, sorter->record_bytes,
          sorter->compare);
}

static bool spill(struct sorter *sorter, struct error *err)
{
    struct buffer *records = &sorter->unsorted;

    if (sorter->fd < 0 && (sorter->fd = scratch_file_open(err)) < 0)
        return false;
    sort_in_memory(sorter);
    if (!scratch_file_write(sorter->fd, buffer_bytes(records), err))
        return false;
    array_push(&sorter->runs, (struct run){.offset = sorter->file_bytes,
                                           .end = sorter->file_bytes + records->size});
    sorter->file_bytes += records->size;
    records->size = 0;
    return true;
}

bool sorter_add(struct sorter *sorter, const void *record, struct error *err)
{
    if (sorter->unsorted.size >= sorter->memory_bytes && !spill(sorter, err))
        return false;
    buffer_put(&sorter->unsorted, record, sorter->record_bytes);
    return true;
}

static bool refill(const struct sorter *sorter, struct run *run, struct error *err)
{
    size_t size = MIN(run->end - run->offset, READ_AHEAD_RECORDS * sorter->record_bytes);

    run->records.size = run->position = 0;
    if (size &&
        read_at(sorter->fd, buffer_room(&run->records, size), size, run->offset) != (ssize_t)size)
        return fail_errno(err, errno, "cannot read a scratch file");
    run->records.size = size;
    run->offset += size;
    return true;
}

static bool comes_first(const struct sorter *sorter, size_t a, size_t b)
{
    const struct run *x = &sorter->runs.items[a], *y = &sorter->runs.items[b];

    return sorter->compare(x->records.data + x->position, y->records.data + y->position) < 0;
}

static void sift_down(struct sorter *sorter, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < sorter->runs.count; at = child) {
        struct run parent = sorter->runs.items[at];

        if (child + 1 < sorter->runs.count && comes_first(sorter, child + 1, child))
            child++;
        if (!comes_first(sorter, child, at))
            break;
        sorter->runs.items[at] = sorter->runs.items[child];
        sorter->runs.items[child] = parent;
    }
}

static bool begin_merging(struct sorter *sorter, struct error *err)
{
    sorter->merging = true;
    array_each (run, &sorter->runs)
        if (!refill(sorter, run, err))
            return false;
    if (sorter->unsorted.size) {
        sort_in_memory(sorter);
        array_push(&sorter->runs, (struct run){sorter->unsorted});
        sorter->unsorted = (struct buffer){0};
    }
    for (size_t at = sorter->runs.count / 2; at > 0; at--)
        sift_down(sorter, at - 1);
    return true;
}

bool sorter_next(struct sorter *sorter, void *record, bool *done, struct error *err)
{
    if (!sorter->merging && !begin_merging(sorter, err))
        return false;
    *done = !sorter->runs.count;
    if (*done)
        return true;

    struct run *first = sorter->runs.items;

    memcpy(record, first->records.data + first->position, sorter->record_bytes);
    first->position += sorter->record_bytes;
    if (first->position == first->records.size && !refill(sorter, first, err))
        return false;
    if (!first->records.size) {
        buffer_free(&first->records);
        *first = sorter->runs.items[--sorter->runs.count];
    }
    sift_down(sorter, 0);
    return true;
}
