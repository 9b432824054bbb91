#include "report/live/recent_tapes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/chunk.h"
#include "format/support/file.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "format/tape.h"

/* A file's name has the date, which may be set back. Its first chunk tells its place. */
static bool read_segment(int folder_fd, const char *name, uint32_t *segment)
{
    uint8_t start[CHUNK_MAX_HEADER_BYTES];
    struct chunk chunk;
    int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? read_at(fd, start, sizeof start, 0) : -1;
    bool ok = size > 0 && chunk_parse_header((struct bytes){start, (size_t)size}, &chunk);

    close_fd(&fd);
    *segment = ok ? chunk.header.segment : UINT32_MAX;
    return ok;
}

static int compare_segments(const void *left, const void *right)
{
    return COMPARE(((const struct recent_tape *)left)->segment,
                   ((const struct recent_tape *)right)->segment);
}

static bool is_listed(const struct recent_tapes *tapes, const char *name)
{
    array_each (tape, &tapes->list)
        if (same_string(path_base_name(tape->path), name))
            return true;
    return false;
}

static void drop_deleted(struct recent_tapes *tapes, int folder_fd)
{
    size_t kept = 0;

    array_each (tape, &tapes->list) {
        if (faccessat(folder_fd, path_base_name(tape->path), F_OK, 0) == 0) {
            tapes->list.items[kept++] = *tape;
        } else {
            unlink(tape->path);
            free(tape->path);
        }
    }
    tapes->list.count = kept;
}

bool recent_tapes_update(struct recent_tapes *tapes, bool rec_has_ended)
{
    DIR *folder = opendir(tapes->rec_folder);
    ARRAY(struct recent_tape) found = {0};
    size_t added = 0;

    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint32_t segment;

        if (!ends_with(entry->d_name, ".zst") || is_listed(tapes, entry->d_name))
            continue;
        /* One that has no chunk yet is the open one. */
        if (!read_segment(dirfd(folder), entry->d_name, &segment) && rec_has_ended)
            continue;
        array_push(&found, (struct recent_tape){
                               string_printf("%s/%s", tapes->own_folder, entry->d_name), segment});
    }
    array_sort(&found, compare_segments);
    array_each (tape, &found) {
        /* rec creates a file only once the one before is whole. */
        if ((rec_has_ended || tape < array_last(&found)) &&
            linkat(dirfd(folder), path_base_name(tape->path), AT_FDCWD, tape->path, 0) == 0) {
            array_push(&tapes->list, *tape);
            added++;
        } else {
            free(tape->path);
        }
    }
    if (added)
        drop_deleted(tapes, dirfd(folder));
    array_free(&found);
    closedir(folder);
    return added;
}

void recent_tapes_free(struct recent_tapes *tapes)
{
    array_each (tape, &tapes->list)
        free(tape->path);
    array_free(&tapes->list);
}

struct joining {
    struct output_file output;
    struct id_map bundle_chunks; /* those that it has, by sequence */
    struct buffer bytes;
    uint64_t samples;
};

static bool add_chunk(struct joining *joining, int fd, const struct chunk *chunk, struct error *err)
{
    size_t size = (size_t)(chunk_end(chunk) - chunk->offset);

    if (chunk->header.kind == TAPE_BUNDLE) {
        if (id_map_get(&joining->bundle_chunks, chunk->header.sequence, 0))
            return true;
        id_map_set(&joining->bundle_chunks, chunk->header.sequence, 0, 1);
    }
    if (chunk->header.kind == TAPE_SAMPLES)
        joining->samples += chunk->header.count;

    uint8_t *room = buffer_room(&joining->bytes, size);

    if (read_at(fd, room, size, chunk->offset) != (ssize_t)size)
        return fail_errno(err, errno, "cannot read the recent past");
    return output_file_write(&joining->output, (struct bytes){room, size}, err);
}

static bool add_tape(struct joining *joining, const char *path, struct error *err)
{
    struct chunk_index index = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 ? chunk_index_read(fd, &index, err)
                      : fail_errno(err, errno, "cannot open %s", path);

    array_each (chunk, &index.chunks)
        ok = ok && add_chunk(joining, fd, chunk, err);
    chunk_index_free(&index);
    close_fd(&fd);
    return ok;
}

static char *unused_name(void)
{
    time_t now = time(NULL);
    struct tm utc;
    char stamp[32];

    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));

    char *name = string_printf("live-%s.zst", stamp);

    for (unsigned number = 2; faccessat(AT_FDCWD, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0; number++) {
        free(name);
        name = string_printf("live-%s-%u.zst", stamp, number);
    }
    return name;
}

bool recent_tapes_save(const struct recent_tapes *tapes, char **path, uint64_t *samples,
                       struct error *err)
{
    struct joining joining = {0};

    *path = unused_name();

    bool ok = (tapes->list.count || fail(err, "there is nothing to save yet")) &&
              output_file_open(&joining.output, *path, err);

    array_each (tape, &tapes->list)
        ok = ok && add_tape(&joining, tape->path, err);
    ok = ok && output_file_commit(&joining.output, true, err);
    *samples = joining.samples;
    output_file_close(&joining.output);
    id_map_free(&joining.bundle_chunks);
    buffer_free(&joining.bytes);
    return ok;
}
