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
    array_free(&store->context.full_copies);
    interner_free(&store->identities);
    searcher_free(store->context.searcher);
    free(store);
}

static void identify(const struct searcher *searcher, const struct tape_header *header,
                     const struct bundle *bundle, const struct bundled_file *bundled,
                     const char *path, uint64_t time_ns, struct recorded_file *recorded)
{
    const struct tape_mapping *mapping = &recorded->mapping;

    recorded->build_id = bundled ? bundled->about.build_id : mapping->build_id;
    recorded->code_hash = bundled ? bundled->about.code_hash : 0;
    if (recorded->build_id.size)
        return;
    if (bundled) {
        recorded->content_hash = buffer_bytes(&bundled->about.content_hash);
    } else if (!same_string(path, "[vdso]")) {
        const struct bundle_omission *omission =
            bundle ? bundle_omission_for(bundle, mapping, path) : NULL;

        if (!omission || !omission->rewritten)
            recorded->proof = searcher_proof(searcher, header, mapping, path, time_ns);
    } else if (mapping->start > UINT32_MAX) { /* a 32-bit process has another vdso */
        recorded->build_id = header->vdso_build_id;
        if (searcher_is_same_boot(searcher, header) || searcher_is_same_perf_host(searcher, header))
            recorded->proof = PROOF_TRUST;
    }
}

static bool has_path(const string_array *paths, const char *path)
{
    array_each (known, paths)
        if (same_string(*known, path))
            return true;
    return false;
}

/* Tools such as patchelf move code within a file, and leave its build id as it is. */
static bool may_differ_in_layout(const struct image_store *store, const struct buffer *key,
                                 const struct tape_mapping *mapping, const char *path)
{
    uint32_t number = interner_find(&store->identities, buffer_bytes(key));
    const struct recorded_file *known =
        number ? &store->images.items[number - 1]->files.recorded : NULL;

    return known &&
           (known->mapping.file_offset != mapping->file_offset ||
            known->mapping.size != mapping->size) &&
           !has_path(&known->paths, path);
}

static uint32_t number_identity(struct image_store *store, const struct tape_header *header,
                                const struct bundled_file *bundled,
                                const struct recorded_file *recorded, const char *path)
{
    const struct tape_mapping *mapping = &recorded->mapping;
    struct buffer key = {0};

    if (bundled && bundled->about.digest.size) {
        buffer_put_string(&key, "digest ");
        buffer_put(&key, bundled->about.digest.data, bundled->about.digest.size);
    } else if (recorded->build_id.size) {
        buffer_put_string(&key, "build id ");
        buffer_put(&key, recorded->build_id.data, recorded->build_id.size);
        if (may_differ_in_layout(store, &key, mapping, path)) {
            buffer_put_u64(&key, mapping->file_offset);
            buffer_put_u64(&key, mapping->size);
        }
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
    if (paths->count < MAX_PATHS && !has_path(paths, path))
        array_push(paths, path);
    else
        free(path);
}

/* Several recordings may bring one file: a part of it in one, and all of it in another. */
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
                               uint64_t time_ns, uint64_t *elf_offset)
{
    struct mapped_file mapped =
        bundle ? bundle_file_for(bundle, mapping, time_ns) : (struct mapped_file){0};
    const struct bundled_file *bundled = mapped.file;
    struct recorded_file recorded = {.mapping = *mapping};
    char *path = path_unmarked(or_empty(mapping->path));

    *elf_offset = mapped.elf_offset;
    recorded.mapping.file_offset -= mapped.elf_offset;
    identify(store->context.searcher, header, bundle, bundled, path, time_ns, &recorded);

    uint32_t number = number_identity(store, header, bundled, &recorded, path);

    if (number > store->images.count) {
        struct image *image = image_new(&store->context, header);

        image->files.recorded = recorded;
        image->files.bundle = bundle;
        array_push(&store->images, image);
        if (bundled && bundled->whole && !bundled->about.reduced && bundled->about.code_hash &&
            bundled->about.build_id.size && bundled->about.kind == BUNDLE_ELF)
            array_push(&store->context.full_copies, (struct bundled_copy){bundle, bundled});
    }

    struct image *image = store->images.items[number - 1];

    add_path(&image->files.recorded.paths, path);
    if (bundled && is_better_copy(bundled, image->files.bundled.file))
        image->files.bundled = (struct bundled_copy){bundle, bundled};
    return image;
}
