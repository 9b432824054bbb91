#include "convert/names/symbols/name_cache.h"

#include "format/demangle/demangle.h"
#include "format/support/text.h"

enum { SHOWN_NAME, LINKAGE_NAME };

void name_cache_name_frame(struct name_cache *cache, const char *symbol, struct source_frame *frame)
{
    uint32_t name = id_map_get(&cache->by_symbol, (uintptr_t)symbol, SHOWN_NAME);
    uint32_t linkage_name = id_map_get(&cache->by_symbol, (uintptr_t)symbol, LINKAGE_NAME);

    if (!name) {
        struct bytes bare = {(const uint8_t *)symbol, symbol_length_without_version(symbol)};

        cache->scratch.size = 0;
        (cache->has_ada ? demangle_as_ada : demangle)(symbol, &cache->scratch);
        name = interner_add(&cache->texts, buffer_bytes(&cache->scratch));
        linkage_name = interner_add(&cache->texts, bare);
        id_map_set(&cache->by_symbol, (uintptr_t)symbol, SHOWN_NAME, name);
        id_map_set(&cache->by_symbol, (uintptr_t)symbol, LINKAGE_NAME, linkage_name);
    }
    frame->name = interner_text(&cache->texts, name);
    frame->linkage_name = linkage_name == name ? NULL : interner_text(&cache->texts, linkage_name);
}

void name_cache_set_origin(struct name_cache *cache, const char *path, uint32_t line,
                           struct source_frame *frame)
{
    cache->scratch.size = 0;
    buffer_put_string(&cache->scratch, path_base_name(path));
    if (line)
        buffer_printf(&cache->scratch, ":%u", line);
    frame->origin = interner_string(&cache->texts, buffer_string(&cache->scratch));
}

void name_cache_free(struct name_cache *cache)
{
    interner_free(&cache->texts);
    id_map_free(&cache->by_symbol);
    buffer_free(&cache->scratch);
    *cache = (struct name_cache){0};
}
