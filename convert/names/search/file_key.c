#include "convert/names/search/file_key.h"

#include "format/support/units.h"

/* A file's times move in ticks, so one that was just written could change again and keep them. */
enum { SETTLED_S = 2 };

/* A reduced copy keeps its offsets, and is mostly holes. */
static struct cache_key with_runs(struct cache_key key, const struct elf_file *file)
{
    key = cache_key_named(key, "runs");
    array_each (run, &file->bundled->runs)
        key = cache_key_with(cache_key_with(key, bytes_of(run->offset)),
                             bytes_slice(file->bytes, run->offset, run->size));
    return cache_key_named(key, "end");
}

struct cache_key cache_key_with_file(struct cache_key key, const struct elf_file *file)
{
    if (!file)
        return cache_key_named(key, "no file");
    if (file->damage)
        return (struct cache_key){0};
    if (file->bundled)
        return with_runs(key, file);

    const struct stat *status = &file->status;
    int64_t now_s = (int64_t)(clock_ns(CLOCK_REALTIME) / NS_PER_S);

    if (!status->st_size || llabs(now_s - status->st_ctime) <= SETTLED_S)
        return cache_key_with(cache_key_named(key, "content"), file->bytes);

    const int64_t identity[] = {
        (int64_t)status->st_dev, (int64_t)status->st_ino,   status->st_size,
        status->st_mtime,        status->st_mtim.tv_nsec,   status->st_ctime,
        status->st_ctim.tv_nsec, (int64_t)file->bytes.size,
    };

    key = cache_key_with(cache_key_named(key, "inode"), bytes_of(identity));
    key = cache_key_with(key, bytes_slice(file->bytes, 0, MIN(file->bytes.size, 4 * KIB)));
    return cache_key_with(key, build_id_bytes(&file->build_id));
}

struct cache_key image_files_key(struct image_files *files)
{
    if (once_begin(&files->keyed)) {
        files->key = cache_root(image_files_main(files) ? files->context->search->cache : NULL);
        for (enum file_role role = 0; files->key.cache && role < FILE_ROLE_END; role++)
            files->key = cache_key_with_file(files->key, image_files_get(files, role));
        once_end(&files->keyed);
    }
    return files->key;
}

bool image_files_are_sound(struct image_files *files)
{
    for (enum file_role role = 0; role < FILE_ROLE_END; role++) {
        const struct elf_file *file = image_files_get(files, role);

        if (file && file->damage)
            return false;
    }
    return true;
}
