#include "convert/names/dwarf/reader.h"
#include "convert/names/image_private.h"
#include "format/proc_maps.h"
#include "format/support/text.h"

/* One build may be mapped from thousands of temporary paths. */
enum { MAX_PATHS = 8 };

struct image_store *image_store_new(const struct image_search *search,
                                    const struct console *console)
{
    struct image_store *store = NEW(struct image_store);

    dwarf_reader_prepare();
    store->context.search = search;
    store->context.console = console;
    store->context.searcher = searcher_new(search, console);
    return store;
}

void image_store_free(struct image_store *store)
{
    if (!store)
        return;
    array_each (image, &store->images)
        image_free(*image);
    array_free(&store->images);
    interner_free(&store->identities);
    searcher_free(store->context.searcher);
    free(store);
}

const struct bundle_omission *omission_of(const struct bundle *bundle, const char *path)
{
    size_t count = 0;
    const struct bundle_omission *omissions = bundle ? bundle_omissions(bundle, &count) : NULL;
    const struct bundle_omission *found = NULL;

    for (size_t i = 0; i < count; i++)
        if (same_string(omissions[i].path, path) && (!found || omissions[i].rewritten))
            found = &omissions[i];
    return found;
}

static void identify(const struct searcher *searcher, const struct tape_header *header,
                     const struct bundle *bundle, const struct bundled_file *bundled,
                     const char *path, uint64_t time_ns, struct recorded_file *recorded)
{
    const struct tape_mapping *mapping = &recorded->mapping;

    recorded->build_id = bundled ? bundled->about.build_id : mapping->build_id;
    if (recorded->build_id.size)
        return;
    if (bundled) {
        recorded->content_hash = buffer_bytes(&bundled->about.content_hash);
    } else if (!same_string(path, "[vdso]")) {
        const struct bundle_omission *omission = omission_of(bundle, path);

        if (!omission || !omission->rewritten)
            recorded->proof = searcher_proof(searcher, header, mapping, path, time_ns);
    } else if (mapping->start > UINT32_MAX) { /* a 32-bit process has another vdso */
        recorded->build_id = header->vdso_build_id;
        if (searcher_is_same_boot(searcher, header) || searcher_is_same_perf_host(searcher, header))
            recorded->proof = PROOF_TRUST;
    }
}

static uint32_t number_identity(struct image_store *store, const struct tape_header *header,
                                const struct recorded_file *recorded, const char *path)
{
    const struct tape_mapping *mapping = &recorded->mapping;
    struct buffer key = {0};

    if (recorded->build_id.size) {
        buffer_put_string(&key, "build id ");
        buffer_put(&key, recorded->build_id.data, recorded->build_id.size);
    } else if (recorded->content_hash.size) {
        buffer_put_string(&key, "content ");
        buffer_put(&key, recorded->content_hash.data, recorded->content_hash.size);
    } else {
        buffer_printf(&key, "inode %s %s %u:%u %llu %d %s", or_empty(header->host),
                      or_empty(header->boot_id), mapping->major, mapping->minor,
                      (unsigned long long)mapping->inode, recorded->proof, path);
    }

    uint32_t number = interner_add(&store->identities, buffer_bytes(&key));

    buffer_free(&key);
    return number;
}

/* Takes ownership of `path`. */
static void add_path(string_array *paths, char *path)
{
    bool wanted = paths->count < MAX_PATHS;

    array_each (known, paths)
        wanted = wanted && !same_string(*known, path);
    if (wanted)
        array_push(paths, path);
    else
        free(path);
}

/* Several recordings may bring one build: stripped in one, whole in another. */
static bool is_better_copy(const struct bundled_file *a, const struct bundled_file *b)
{
    if (!b || a->whole != b->whole)
        return !b || a->whole;
    if (a->about.reduced != b->about.reduced)
        return b->about.reduced;
    return a->about.size > b->about.size;
}

struct image *image_store_find(struct image_store *store, const struct tape_header *header,
                               const struct bundle *bundle, const struct tape_mapping *mapping,
                               uint64_t time_ns)
{
    const struct bundled_file *bundled = bundle ? bundle_file_for(bundle, mapping, time_ns) : NULL;
    struct recorded_file recorded = {.mapping = *mapping};
    char *path = path_unmarked(or_empty(mapping->path));

    identify(store->context.searcher, header, bundle, bundled, path, time_ns, &recorded);

    uint32_t number = number_identity(store, header, &recorded, path);

    if (number > store->images.count) {
        struct image *image = image_new(&store->context, header);

        image->files.recorded = recorded;
        image->files.bundle = bundle;
        array_push(&store->images, image);
    }

    struct image *image = store->images.items[number - 1];

    add_path(&image->files.recorded.paths, path);
    if (bundled && is_better_copy(bundled, image->files.bundled.file))
        image->files.bundled = (struct bundled_copy){bundle, bundled};
    return image;
}
