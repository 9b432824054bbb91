#include "format/support/cache_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/array.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define DEFAULT_BYTES GIB

/* Root makes none in the home of the user who ran sudo. */
static bool make_own_folder(char *path)
{
    struct stat status;
    char *slash = strrchr(path, '/');

    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    if (errno != ENOENT || !slash || slash == path)
        return false;
    *slash = 0;

    bool parent_is_open_to_all = stat(path, &status) == 0 && status.st_mode & S_ISVTX;
    bool ok = parent_is_open_to_all || make_own_folder(path);

    *slash = '/';
    return ok && (mkdir(path, 0700) == 0 || (errno == EEXIST && make_own_folder(path)));
}

static bool is_private(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static char *path_for(const char *name)
{
    const char *base = or_empty(getenv("XDG_CACHE_HOME")), *home = or_empty(getenv("HOME"));

    if (*base == '/')
        return string_printf("%s/ringtape/%s", base, name);
    return *home == '/' ? string_printf("%s/.cache/ringtape/%s", home, name) : NULL;
}

bool cache_folder_open(struct cache_folder *folder, const char *name, const struct console *console,
                       struct error *err)
{
    const char *size = or_empty(getenv("RINGTAPE_CACHE_SIZE"));

    *folder = (struct cache_folder){.max_bytes = DEFAULT_BYTES};
    if (*size && !parse_size(size, &folder->max_bytes, err))
        return fail_context(err, "RINGTAPE_CACHE_SIZE");
    folder->path = folder->max_bytes ? path_for(name) : NULL;
    if (folder->path && !(make_own_folder(folder->path) && is_private(folder->path))) {
        console_detail(console, "%s is not used: it cannot be made, or is not yours alone",
                       folder->path);
        cache_folder_close(folder);
    }
    return true;
}

void cache_folder_close(struct cache_folder *folder)
{
    free(folder->path);
    folder->path = NULL;
}

int cache_folder_use(const struct cache_folder *folder, const char *name)
{
    if (!folder->path)
        return -1;

    char *path = string_printf("%s/%s", folder->path, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);

    if (fd >= 0)
        futimens(fd, NULL);
    free(path);
    return fd;
}

struct cached_file {
    char *name;
    uint64_t used_ns, bytes;
};

static int latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct cached_file *)right)->used_ns,
                   ((const struct cached_file *)left)->used_ns);
}

void cache_folder_trim(const struct cache_folder *folder)
{
    DIR *listing = folder->path ? opendir(folder->path) : NULL;
    ARRAY(struct cached_file) files = {0};
    uint64_t total_bytes = 0;
    struct stat status;

    if (!listing)
        return;
    for (const struct dirent *file; (file = readdir(listing));)
        if (*file->d_name != '.' &&
            fstatat(dirfd(listing), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            array_push(&files, (struct cached_file){string_copy(file->d_name),
                                                    (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                                        (uint64_t)status.st_mtim.tv_nsec,
                                                    MAX((uint64_t)status.st_size,
                                                        (uint64_t)status.st_blocks * 512)});
    array_sort(&files, latest_first);
    array_each (file, &files) {
        total_bytes += file->bytes;
        if (total_bytes > folder->max_bytes)
            unlinkat(dirfd(listing), file->name, 0);
        free(file->name);
    }
    array_free(&files);
    closedir(listing);
}
