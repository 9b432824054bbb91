#include "report/source/profile_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/hash.h"
#include "format/support/path.h"
#include "format/support/program.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define DEFAULT_BYTES GIB
enum { COPY_BYTES = 256 << 10 };

/* Root makes none in the home of the user who ran sudo, and trusts none that others may fill. */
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

static char *find_folder(void)
{
    const char *base = or_empty(getenv("XDG_CACHE_HOME")), *home = or_empty(getenv("HOME"));

    if (*base == '/')
        return string_printf("%s/ringtape/profiles", base);
    return *home == '/' ? string_printf("%s/.cache/ringtape/profiles", home) : NULL;
}

bool profile_cache_open(struct profile_cache *cache, const struct console *console,
                        struct error *err)
{
    const char *size = or_empty(getenv("RINGTAPE_CACHE_SIZE"));

    *cache = (struct profile_cache){.max_bytes = DEFAULT_BYTES};
    if (*size && !parse_size(size, &cache->max_bytes, err))
        return fail_context(err, "RINGTAPE_CACHE_SIZE");

    char *conv = program_beside_this_one(CONV_NAME);

    cache->salt = hash_pair(file_modified_ns(conv),
                            hash_bytes(string_bytes(or_empty(getenv("DEBUGINFOD_URLS")))));
    free(conv);
    cache->folder = find_folder();
    if (cache->folder && !make_own_folder(cache->folder)) {
        console_detail(console, "keeping no profiles, since %s is not yours", cache->folder);
        free(cache->folder);
        cache->folder = NULL;
    }
    return true;
}

static char *path_of(const struct profile_cache *cache, uint64_t key)
{
    return string_printf("%s/%016" PRIx64 ".profile", cache->folder, hash_pair(key, cache->salt));
}

int profile_cache_find(const struct profile_cache *cache, uint64_t key)
{
    if (!cache->folder)
        return -1;

    char *path = path_of(cache, key);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0)
        futimens(fd, NULL);
    free(path);
    return fd;
}

void profile_cache_add(const struct profile_cache *cache, uint64_t key, int fd)
{
    struct stat status;

    if (!cache->folder || fstat(fd, &status) != 0 || (uint64_t)status.st_size > cache->max_bytes)
        return;

    char *path = path_of(cache, key);
    uint8_t *piece = memory_alloc(COPY_BYTES);
    struct output_file output;
    struct error ignored;
    bool ok = output_file_open(&output, path, &ignored);

    for (off_t done = 0; ok && done < status.st_size;) {
        ssize_t size = read_at(fd, piece, COPY_BYTES, (uint64_t)done);

        ok = size > 0 && output_file_write(&output, (struct bytes){piece, (size_t)size}, &ignored);
        done += size;
    }
    if (ok)
        output_file_commit(&output, false, &ignored);
    output_file_close(&output);
    free(piece);
    free(path);
}

struct entry {
    char *name;
    uint64_t used_ns, bytes;
};

static int latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)right)->used_ns, ((const struct entry *)left)->used_ns);
}

static void trim(const struct profile_cache *cache)
{
    DIR *folder = opendir(cache->folder);
    ARRAY(struct entry) entries = {0};
    uint64_t total_bytes = 0;
    struct stat status;

    if (!folder)
        return;
    for (const struct dirent *file; (file = readdir(folder));)
        if (strstr(file->d_name, ".profile") &&
            fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            array_push(&entries, (struct entry){string_copy(file->d_name),
                                                (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                                    (uint64_t)status.st_mtim.tv_nsec,
                                                (uint64_t)status.st_size});
    array_sort(&entries, latest_first);
    array_each (entry, &entries) {
        total_bytes += entry->bytes;
        if (total_bytes > cache->max_bytes)
            unlinkat(dirfd(folder), entry->name, 0);
        free(entry->name);
    }
    array_free(&entries);
    closedir(folder);
}

void profile_cache_close(struct profile_cache *cache)
{
    if (cache->folder)
        trim(cache);
    free(cache->folder);
    cache->folder = NULL;
}
