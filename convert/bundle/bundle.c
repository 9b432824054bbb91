#include "convert/bundle/bundle.h"

#include "convert/bundle/file_content.h"
#include "format/support/hash.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define MAX_TABLE_BYTES (256 * MIB)

enum { MAX_PLACES_TRIED = 16 };

struct entry {
    struct bundled_file file; /* first, so that a file leads to its entry */
    struct file_content *content;
};

struct bundle {
    struct tape_bundle tables; /* without pieces */
    size_t table_bytes;
    ARRAY(struct file_content *) contents;
    struct id_map content_by_file; /* to an index, plus 1 */
    ARRAY(struct entry) entries;   /* by id */
    struct interner identities;
    struct id_map entry_by_identity; /* (identity, kind) to an index, plus 1 */
    struct id_map debug_entry_by_binary;
    struct id_map omission_by_inode;
    struct piece_store *store;
};

struct bundle *bundle_new(void)
{
    struct bundle *bundle = NEW(struct bundle);

    bundle->store = piece_store_new();
    return bundle;
}

void bundle_free(struct bundle *bundle)
{
    if (!bundle)
        return;
    array_each (entry, &bundle->entries)
        array_free(&entry->file.runs);
    wire_free(&tape_bundle_schema, &bundle->tables);
    array_each (content, &bundle->contents) {
        file_content_free(*content);
        free(*content);
    }
    array_free(&bundle->contents);
    id_map_free(&bundle->content_by_file);
    array_free(&bundle->entries);
    interner_free(&bundle->identities);
    id_map_free(&bundle->entry_by_identity);
    id_map_free(&bundle->debug_entry_by_binary);
    id_map_free(&bundle->omission_by_inode);
    piece_store_free(bundle->store);
    free(bundle);
}

static struct file_content *content_of(struct bundle *bundle, uint32_t file)
{
    if (!id_map_get(&bundle->content_by_file, file, 0)) {
        array_push(&bundle->contents, NEW(struct file_content));
        id_map_set(&bundle->content_by_file, file, 0, (uint32_t)bundle->contents.count);
        bundle->table_bytes += sizeof(struct file_content);
    }
    return bundle->contents.items[id_map_get(&bundle->content_by_file, file, 0) - 1];
}

bool bundle_defer_chunk(struct bundle *bundle, int fd, const struct chunk *chunk)
{
    uint32_t file = chunk->header.binary;

    if (!file || !id_map_get(&bundle->content_by_file, file, 0))
        return false;
    array_push(&content_of(bundle, file)->packed, (struct packed_chunk){fd, *chunk});
    return true;
}

#define MOVE_ROWS(to, from)                                                                        \
    do {                                                                                           \
        array_each (row, from)                                                                     \
            array_push(to, *row);                                                                  \
        array_free(from);                                                                          \
    } while (0)

bool bundle_add_chunk(struct bundle *bundle, struct bytes payload, struct error *err)
{
    struct tape_bundle chunk = {0};
    size_t budget = BUNDLE_MAX_CHUNK_TABLE_BYTES;
    bool ok = wire_decode(&tape_bundle_schema, payload, &chunk, &budget, err);
    size_t cost = BUNDLE_MAX_CHUNK_TABLE_BYTES - budget;

    array_each (piece, &chunk.pieces)
        cost -= MIN(cost, piece->data.size);
    if (ok && bundle->table_bytes + cost > MAX_TABLE_BYTES)
        ok = fail(err, "the bundle's tables are larger than %s", format_size(MAX_TABLE_BYTES).text);
    array_each (piece, &chunk.pieces)
        ok = ok && file_content_add(content_of(bundle, piece->file), bundle->store, piece, err);
    if (ok) {
        bundle->table_bytes += cost;
        MOVE_ROWS(&bundle->tables.files, &chunk.files);
        MOVE_ROWS(&bundle->tables.kernel_symbols, &chunk.kernel_symbols);
        MOVE_ROWS(&bundle->tables.omissions, &chunk.omissions);
        MOVE_ROWS(&bundle->tables.sightings, &chunk.sightings);
    }
    wire_free(&tape_bundle_schema, &chunk);
    return ok;
}

static int compare_files(const void *left, const void *right)
{
    const struct bundle_file *a = left, *b = right;

    return COMPARE(a->id, b->id);
}

static int compare_inodes(const struct bundle_sighting *a, const struct bundle_sighting *b)
{
    return COMPARE(a->inode, b->inode) ?: COMPARE(a->major, b->major) ?: COMPARE(a->minor, b->minor);
}

static int compare_places(const struct bundle_sighting *a, const struct bundle_sighting *b)
{
    return compare_inodes(a, b) ?: COMPARE(a->elf_offset, b->elf_offset);
}

static int compare_sightings(const void *left, const void *right)
{
    const struct bundle_sighting *a = left, *b = right;

    return compare_places(a, b) ?: COMPARE(a->to_ns, b->to_ns) ?: COMPARE(a->file, b->file);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct bundle_symbol *a = left, *b = right;

    return COMPARE(a->address, b->address) ?: strcmp(a->module, b->module) ?: strcmp(a->name, b->name);
}

static int compare_omissions(const void *left, const void *right)
{
    const struct bundle_omission *a = left, *b = right;

    return strcmp(a->path, b->path) ?: strcmp(a->reason, b->reason) ?: COMPARE(a->inode, b->inode);
}

static struct bytes identity_of(const struct bundle_file *file)
{
    return file->build_id.size ? build_id_bytes(&file->build_id)
                               : buffer_bytes(&file->content_hash);
}

static void add_entry(struct bundle *bundle, const struct bundle_file *about)
{
    struct entry *entry = array_add(&bundle->entries);

    entry->file.about = *about;
    entry->content = content_of(bundle, about->id);
    file_content_survey(entry->content, &entry->file);
    if (about->kind == BUNDLE_DEBUG && about->binary)
        id_map_set(&bundle->debug_entry_by_binary, about->binary, 0,
                   (uint32_t)bundle->entries.count);
    if (entry->file.whole && entry->file.runs.count && identity_of(about).size)
        id_map_set(&bundle->entry_by_identity,
                   interner_add(&bundle->identities, identity_of(about)), about->kind,
                   (uint32_t)bundle->entries.count);
}

/*
 * Modules and BPF programs come and go. Where two lay at one address in turn, neither is certain.
 * Aliases share a module and a size, and stay.
 */
static void settle_kernel_symbols(struct tape_bundle *tables)
{
    struct bundle_symbol *symbols = tables->kernel_symbols.items;
    size_t count = tables->kernel_symbols.count, kept = 0;

    array_sort(&tables->kernel_symbols, compare_symbols);
    for (size_t first = 0, next; first < count; first = next) {
        const struct bundle_symbol head = symbols[first];
        uint64_t end = head.address + head.size;
        bool certain = true;

        for (next = first + 1; next < count && symbols[next].address < end; next++) {
            const struct bundle_symbol *other = &symbols[next];

            end = MAX(end, other->address + other->size);
            if (!same_string(other->module, head.module) ||
                (other->address == head.address && same_string(head.module, "bpf") &&
                 !same_string(other->name, head.name)))
                certain = false;
        }
        for (size_t i = first; i < next; i++) {
            if (certain && (!kept || compare_symbols(&symbols[kept - 1], &symbols[i]))) {
                symbols[kept++] = symbols[i];
            } else {
                free(symbols[i].name);
                free(symbols[i].module);
            }
        }
    }
    tables->kernel_symbols.count = kept;
}

static void drop_repeated_omissions(struct tape_bundle *tables)
{
    size_t kept = 0;

    array_sort(&tables->omissions, compare_omissions);
    array_each (omission, &tables->omissions) {
        if (!kept || compare_omissions(&tables->omissions.items[kept - 1], omission)) {
            tables->omissions.items[kept++] = *omission;
        } else {
            free(omission->path);
            free(omission->reason);
        }
    }
    tables->omissions.count = kept;
}

static uint32_t device_of(uint32_t major, uint32_t minor)
{
    return major << 20 ^ minor;
}

static void index_omissions(struct bundle *bundle)
{
    const struct bundle_omission *all = bundle->tables.omissions.items;

    array_each (omission, &bundle->tables.omissions) {
        uint64_t key = omission->inode ?: hash_bytes(string_bytes(omission->path));
        uint32_t device = device_of(omission->major, omission->minor);

        if (omission->rewritten || !id_map_get(&bundle->omission_by_inode, key, device))
            id_map_set(&bundle->omission_by_inode, key, device, (uint32_t)(omission - all) + 1);
    }
}

/* Gives each the earliest start among those that end no sooner, so that one look-up will do. */
static void settle_sightings(struct tape_bundle *tables)
{
    struct bundle_sighting *seen = tables->sightings.items;

    array_sort(&tables->sightings, compare_sightings);
    for (size_t i = tables->sightings.count; i-- > 1;)
        if (!compare_places(&seen[i - 1], &seen[i]) && seen[i].from_ns < seen[i - 1].from_ns) {
            seen[i - 1].from_ns = seen[i].from_ns;
            seen[i - 1].file = seen[i].file;
            seen[i - 1].elf_size = seen[i].elf_size;
        }
}

void bundle_finish(struct bundle *bundle)
{
    array_sort(&bundle->tables.files, compare_files);
    array_each (about, &bundle->tables.files)
        if (!bundle->entries.count || array_last(&bundle->entries)->file.about.id != about->id)
            add_entry(bundle, about);
    settle_sightings(&bundle->tables);
    settle_kernel_symbols(&bundle->tables);
    drop_repeated_omissions(&bundle->tables);
    index_omissions(bundle);
}

size_t bundle_file_count(const struct bundle *bundle)
{
    return bundle->entries.count;
}

const struct bundled_file *bundle_file_at(const struct bundle *bundle, size_t index)
{
    return &bundle->entries.items[index].file;
}

static const struct bundled_file *file_with(const struct bundle *bundle, struct bytes identity,
                                            enum bundle_file_kind kind)
{
    uint32_t key = identity.size ? interner_find(&bundle->identities, identity) : 0;
    uint32_t number = id_map_get(&bundle->entry_by_identity, key, kind);

    return number ? bundle_file_at(bundle, number - 1) : NULL;
}

static const struct bundled_file *elf_file_numbered(const struct bundle *bundle, uint32_t id)
{
    size_t count = bundle->entries.count;
    size_t index = first_index_where(i, count, bundle_file_at(bundle, i)->about.id >= id);

    if (index == count || bundle_file_at(bundle, index)->about.id != id)
        return NULL;

    const struct bundled_file *file = bundle_file_at(bundle, index);

    /* Version 1 did not cut its pieces between entries, so only a whole file of it is of use. */
    if (!file->about.digest.size)
        return file_with(bundle, identity_of(&file->about), BUNDLE_ELF);
    return file->about.kind == BUNDLE_ELF || file->about.kind == BUNDLE_IDENTITY ? file : NULL;
}

struct mapped_file bundle_file_for(const struct bundle *bundle, const struct tape_mapping *mapping,
                                   uint64_t time_ns)
{
    if (mapping->build_id.size)
        return (struct mapped_file){
            file_with(bundle, build_id_bytes(&mapping->build_id), BUNDLE_ELF)};

    const struct bundle_sighting *seen = bundle->tables.sightings.items;
    size_t end = bundle->tables.sightings.count;
    struct bundle_sighting wanted = bundle_sighting_of(mapping);
    uint64_t offset = mapping->is_copy ? 0 : mapping->file_offset;

    wanted.elf_offset = offset;
    wanted.to_ns = time_ns;
    end = first_index_where(i, end, compare_places(&seen[i], &wanted) > 0);
    /* The nearest ELF file is the one, unless the inode held other archives at other times. */
    for (int tries = 0; tries < MAX_PLACES_TRIED && end && !compare_inodes(&seen[end - 1], &wanted);
         tries++) {
        wanted.elf_offset = seen[end - 1].elf_offset;

        size_t index = first_index_where(i, end, compare_sightings(&seen[i], &wanted) >= 0);

        if (index < end && seen[index].from_ns <= time_ns &&
            (!seen[index].elf_size || offset - wanted.elf_offset < seen[index].elf_size))
            return (struct mapped_file){elf_file_numbered(bundle, seen[index].file),
                                        wanted.elf_offset};
        end = first_index_where(i, end, compare_places(&seen[i], &wanted) >= 0);
    }
    return (struct mapped_file){0};
}

const struct bundled_file *bundle_debug_file_for(const struct bundle *bundle,
                                                 const struct bundled_file *elf)
{
    uint32_t number = id_map_get(&bundle->debug_entry_by_binary, elf->about.id, 0);

    if (!elf->about.digest.size)
        return file_with(bundle, identity_of(&elf->about), BUNDLE_DEBUG);
    return number ? bundle_file_at(bundle, number - 1) : NULL;
}

const struct bundled_file *bundle_debug_file_with(const struct bundle *bundle,
                                                  const struct build_id *build_id)
{
    return file_with(bundle, build_id_bytes(build_id), BUNDLE_DEBUG);
}

bool bundled_file_has(const struct bundled_file *file, uint64_t offset, uint64_t size)
{
    const struct bundled_run *runs = file->runs.items;
    uint64_t end = offset + size;

    for (size_t next =
             first_index_where(i, file->runs.count, runs[i].offset + runs[i].size > offset);
         offset < end && next < file->runs.count && runs[next].offset <= offset; next++)
        offset = runs[next].offset + runs[next].size;
    return offset >= end;
}

bool bundle_content_on_threads(const struct bundle *bundle, const struct bundled_file *file,
                               size_t jobs, struct bytes *content, struct error *err)
{
    struct entry *entry = (struct entry *)file;
    bool ok = file_content_get(entry->content, bundle->store, &entry->file, jobs, err);

    *content = entry->content->bytes;
    return ok || fail_context(err, "cannot unpack %s from the bundle", file->about.path);
}

const struct bundle_symbol *bundle_kernel_symbols(const struct bundle *bundle, size_t *count)
{
    *count = bundle->tables.kernel_symbols.count;
    return bundle->tables.kernel_symbols.items;
}

const struct bundle_omission *bundle_omissions(const struct bundle *bundle, size_t *count)
{
    *count = bundle->tables.omissions.count;
    return bundle->tables.omissions.items;
}

const struct bundle_omission *bundle_omission_for(const struct bundle *bundle,
                                                  const struct tape_mapping *mapping,
                                                  const char *path)
{
    const struct id_map *index = &bundle->omission_by_inode;
    uint32_t number = id_map_get(index, mapping->inode, device_of(mapping->major, mapping->minor))
                          ?: id_map_get(index, hash_bytes(string_bytes(path)), 0);

    return number ? &bundle->tables.omissions.items[number - 1] : NULL;
}
