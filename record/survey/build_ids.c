#include "record/survey/build_ids.h"

#include "format/support/hash.h"
#include "record/bundle/access/locate.h"
#include "record/bundle/binary/misses.h"
#include "record/bundle/elf/held_elf.h"

/* If an inode is used again this soon, the kernel's own record of the new mapping is at hand. */
#define FRESH_NS NS_PER_S

struct build_id_cache {
    struct courier *courier;
    ARRAY(struct build_id) ids;
    struct id_map by_identity; /* an index, plus 1 */
    uint64_t emptied_ns;
    struct misses misses;
};

struct build_id_cache *build_id_cache_new(void)
{
    struct build_id_cache *cache = NEW(struct build_id_cache);

    cache->courier = courier_new(NULL, NULL);
    return cache;
}

static void empty(struct build_id_cache *cache)
{
    array_free(&cache->ids);
    id_map_free(&cache->by_identity);
    cache->emptied_ns = now_ns();
}

void build_id_cache_free(struct build_id_cache *cache)
{
    if (!cache)
        return;
    empty(cache);
    misses_free(&cache->misses);
    courier_free(cache->courier);
    free(cache);
}

static bool read_build_id(struct courier *courier, struct mapped *mapped, struct build_id *id,
                          struct error *err)
{
    struct held_file file;
    uint64_t since_ns;

    if (!locate_mapped_file(courier, mapped, has_inode_of_mapping, &mapped->mapping, &file, err))
        return false;

    bool ok = held_elf_build_id(courier, &file, id, err) &&
              inode_content_since(mapped, &file.status, &since_ns, err);

    courier_close(courier, &file);
    return ok;
}

static struct build_id build_id_of(struct build_id_cache *cache, struct mapped *mapped)
{
    uint64_t identity = mapping_identity(&mapped->mapping);
    uint32_t number = id_map_get(&cache->by_identity, identity, 0);
    struct build_id id;
    struct error err = {0};

    if (number)
        return cache->ids.items[number - 1];
    if (!misses_allow(&cache->misses, &mapped->mapping))
        return (struct build_id){0};
    if (!read_build_id(cache->courier, mapped, &id, &err)) {
        misses_add(&cache->misses, &mapped->mapping, &err);
        return (struct build_id){0};
    }
    array_push(&cache->ids, id);
    id_map_set(&cache->by_identity, identity, 0, (uint32_t)cache->ids.count);
    return id;
}

void build_ids_fill(struct build_id_cache *cache, struct tape_process *process)
{
    if (now_ns() - cache->emptied_ns > FRESH_NS)
        empty(cache);
    array_each (mapping, &process->mappings) {
        struct mapped mapped = {
            *mapping, process->after_ns, process->started_ns, {process->pid, process->parent_pid}};

        if (mapping->inode && mapping->path[0] == '/')
            mapping->build_id = build_id_of(cache, &mapped);
    }
}
