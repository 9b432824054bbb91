#include "convert/cache/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "format/support/cache_folder.h"
#include "format/support/file.h"
#include "format/support/text.h"

#define SECRET_NAME ".secret"

enum { SECRET_BYTES = 192, ALIGNMENT = 8 };

struct cache {
    struct cache_folder folder;
    uint8_t secret[SECRET_BYTES];
    struct cache_key root;
    const struct console *console;
    atomic_uint read_count, written_count;
};

struct entry_header {
    uint64_t checksum[2];
    uint64_t part_bytes[CACHE_MAX_PARTS];
};

static uint64_t padding_after(uint64_t size)
{
    return -size % ALIGNMENT;
}

/* Readers see the old file or the new one. One that a crash leaves torn fails its checksum. */
static bool replace_file(const struct cache *cache, const char *name, const struct bytes *parts,
                         size_t count)
{
    static const uint8_t zeros[ALIGNMENT];
    char *draft = string_printf("%s/draft-XXXXXX", cache->folder.path);
    char *path = string_printf("%s/%s", cache->folder.path, name);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool ok = fd >= 0;

    for (size_t i = 0; ok && i < count; i++)
        ok = write_all(fd, parts[i].data, parts[i].size) &&
             write_all(fd, zeros, padding_after(parts[i].size));
    /* ext4 would write a file out at once if it were renamed over another. */
    if (ok)
        unlink(path);
    ok = ok && rename(draft, path) == 0;
    if (fd >= 0 && !ok)
        unlink(draft);
    close_fd(&fd);
    free(draft);
    free(path);
    return ok;
}

static bool find_secret(struct cache *cache)
{
    int fd = cache_folder_use(&cache->folder, SECRET_NAME);
    struct stat status;
    bool found = fd >= 0 && fstat(fd, &status) == 0 && !(status.st_mode & (S_IRWXG | S_IRWXO)) &&
                 read_at(fd, cache->secret, SECRET_BYTES, 0) == SECRET_BYTES &&
                 !memmem(cache->secret, SECRET_BYTES, &(uint64_t){0}, sizeof(uint64_t));

    close_fd(&fd);
    return found || (getrandom(cache->secret, SECRET_BYTES, GRND_NONBLOCK) == SECRET_BYTES &&
                     replace_file(cache, SECRET_NAME, &bytes_of(cache->secret), 1));
}

bool cache_open(struct cache **opened, const struct console *console, struct error *err)
{
    struct cache *cache = NEW(struct cache);
    bool ok = cache_folder_open(&cache->folder, "binaries", console, err);
    struct stat self;

    *opened = NULL;
    if (!cache->folder.path || stat("/proc/self/exe", &self) != 0 || !find_secret(cache)) {
        cache_close(cache);
        return ok;
    }

    const int64_t build[] = {self.st_size, self.st_ctim.tv_sec, self.st_ctim.tv_nsec};

    cache->root = cache_key_with((struct cache_key){cache}, bytes_of(build));
    cache->console = console;
    *opened = cache;
    return true;
}

void cache_close(struct cache *cache)
{
    if (!cache)
        return;
    if (cache->root.cache)
        console_detail(cache->console, "%s: read %u entries and wrote %u", cache->folder.path,
                       cache->read_count, cache->written_count);
    if (cache->written_count)
        cache_folder_trim(&cache->folder);
    cache_folder_close(&cache->folder);
    free(cache);
}

struct cache_key cache_root(struct cache *cache)
{
    return cache ? cache->root : (struct cache_key){0};
}

struct cache_key cache_key_with(struct cache_key key, struct bytes more)
{
    if (!key.cache)
        return key;

    const uint8_t *secret = key.cache->secret;
    XXH128_hash_t hash = XXH3_128bits_withSecret(more.data, more.size, secret, SECRET_BYTES);
    const uint64_t both[] = {key.hash[0], key.hash[1], hash.low64, hash.high64, more.size};

    hash = XXH3_128bits_withSecret(both, sizeof both, secret, SECRET_BYTES);
    return (struct cache_key){key.cache, {hash.low64, hash.high64}};
}

static struct entry_header header_for(struct cache_key key, const struct bytes *parts)
{
    struct entry_header header;

    for (size_t i = 0; i < CACHE_MAX_PARTS; i++) {
        header.part_bytes[i] = parts[i].size;
        key = cache_key_with(key, parts[i]);
    }
    memcpy(header.checksum, key.hash, sizeof header.checksum);
    return header;
}

static char *name_of(struct cache_key key)
{
    return string_printf("%016" PRIx64 "%016" PRIx64, key.hash[0], key.hash[1]);
}

static struct bytes map_entry(struct cache_key key)
{
    char *name = name_of(key);
    int fd = cache_folder_use(&key.cache->folder, name);
    struct stat status = {0};
    void *data = MAP_FAILED;

    if (fd >= 0 && fstat(fd, &status) == 0 &&
        (uint64_t)status.st_size >= sizeof(struct entry_header) &&
        (uint64_t)status.st_size <= key.cache->folder.max_bytes)
        data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    close_fd(&fd);
    free(name);
    return data == MAP_FAILED ? (struct bytes){0} : (struct bytes){data, (size_t)status.st_size};
}

static bool find_parts(struct cache_key key, struct cache_entry *entry)
{
    const struct entry_header *header = (const void *)entry->mapping.data;
    uint64_t offset = sizeof *header;

    for (size_t i = 0; i < CACHE_MAX_PARTS; i++) {
        uint64_t size = header->part_bytes[i];

        if (offset > entry->mapping.size || size > entry->mapping.size - offset)
            return false;
        entry->parts[i] = (struct bytes){entry->mapping.data + offset, size};
        offset += size + padding_after(size);
    }

    struct entry_header expected = header_for(key, entry->parts);

    return memcmp(header, &expected, sizeof expected) == 0;
}

bool cache_get(struct cache_key key, struct cache_entry *entry)
{
    *entry = (struct cache_entry){0};
    if (!key.cache)
        return false;
    entry->mapping = map_entry(key);
    if (entry->mapping.size && find_parts(key, entry)) {
        key.cache->read_count++;
        return true;
    }
    cache_entry_release(entry);
    return false;
}

void cache_entry_release(struct cache_entry *entry)
{
    if (entry->mapping.size)
        munmap((void *)entry->mapping.data, entry->mapping.size);
    *entry = (struct cache_entry){0};
}

void cache_put(struct cache_key key, const struct bytes parts[static CACHE_MAX_PARTS])
{
    uint64_t total_bytes = 0;

    for (size_t i = 0; i < CACHE_MAX_PARTS; i++)
        total_bytes += parts[i].size;
    /* A larger one would push out what is used along with it. */
    if (!key.cache || total_bytes > key.cache->folder.max_bytes / 2)
        return;

    struct entry_header header = header_for(key, parts);
    struct bytes all[1 + CACHE_MAX_PARTS] = {bytes_of(header)};
    char *name = name_of(key);

    memcpy(all + 1, parts, CACHE_MAX_PARTS * sizeof *parts);
    if (replace_file(key.cache, name, all, COUNT_OF(all)))
        key.cache->written_count++;
    free(name);
}
