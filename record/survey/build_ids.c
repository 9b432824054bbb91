#include "record/survey/build_ids.h"

#include "format/support/hash.h"
#include "record/bundle/access/locate.h"
#include "record/bundle/binary/pack.h"

struct build_id_cache {
    struct courier *courier;
    ARRAY(struct build_id) ids;
    struct id_map by_inode; /* 1 + the index */
};

struct build_id_cache *build_id_cache_new(void)
{
    struct build_id_cache *cache = NEW(struct build_id_cache);

    cache->courier = courier_new(NULL, NULL);
    return cache;
}

void build_id_cache_forget(struct build_id_cache *cache)
{
    if (!cache)
        return;
    array_free(&cache->ids);
    id_map_free(&cache->by_inode);
}

void build_id_cache_free(struct build_id_cache *cache)
{
    if (!cache)
        return;
    build_id_cache_forget(cache);
    courier_free(cache->courier);
    free(cache);
}

static struct build_id read_build_id(struct courier *courier, const struct tape_process *process,
                                     struct tape_mapping *mapping)
{
    struct mapped mapped = {*mapping, process->after_ns, .family = {process->pid}};
    struct held_file file = {0};
    struct build_id id = {0};
    struct error ignored;

    if (locate_mapped_file(courier, &mapped, has_inode_of_mapping, mapping, &file, &ignored))
        pack_read_build_id(&(struct desk){.courier = courier}, &file, &id, &ignored);
    courier_close(courier, &file);
    return id;
}

void build_ids_fill(struct build_id_cache *cache, struct tape_process *process)
{
    array_each (mapping, &process->mappings) {
        uint32_t device = mapping->major << 20 | mapping->minor;

        if (!mapping->inode)
            continue;
        if (!id_map_get(&cache->by_inode, mapping->inode, device)) {
            array_push(&cache->ids, read_build_id(cache->courier, process, mapping));
            id_map_set(&cache->by_inode, mapping->inode, device, (uint32_t)cache->ids.count);
        }
        mapping->build_id =
            cache->ids.items[id_map_get(&cache->by_inode, mapping->inode, device) - 1];
    }
}
