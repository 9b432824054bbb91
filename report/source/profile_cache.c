#include "report/source/profile_cache.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "format/support/hash.h"
#include "format/support/path.h"
#include "format/support/program.h"
#include "format/support/text.h"

enum { COPY_BYTES = 256 << 10 };

bool profile_cache_open(struct profile_cache *cache, const struct console *console,
                        struct error *err)
{
    char *conv = program_beside_this_one(CONV_NAME);

    cache->salt = hash_pair(file_modified_ns(conv),
                            hash_bytes(string_bytes(or_empty(getenv("DEBUGINFOD_URLS")))));
    free(conv);
    return cache_folder_open(&cache->folder, "profiles", console, err);
}

static char *name_of(const struct profile_cache *cache, uint64_t key)
{
    return string_printf("%016" PRIx64 ".profile", hash_pair(key, cache->salt));
}

int profile_cache_find(const struct profile_cache *cache, uint64_t key)
{
    char *name = name_of(cache, key);
    int fd = cache_folder_use(&cache->folder, name);

    free(name);
    return fd;
}

void profile_cache_add(const struct profile_cache *cache, uint64_t key, int fd)
{
    struct stat status;

    if (!cache->folder.path || fstat(fd, &status) != 0 ||
        (uint64_t)status.st_size > cache->folder.max_bytes)
        return;

    char *name = name_of(cache, key), *path = string_printf("%s/%s", cache->folder.path, name);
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
    free(name);
    free(path);
}

void profile_cache_close(struct profile_cache *cache)
{
    cache_folder_trim(&cache->folder);
    cache_folder_close(&cache->folder);
}
