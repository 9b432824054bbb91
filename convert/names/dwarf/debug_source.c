#include "convert/names/dwarf/debug_source.h"

#include <dwarf.h>

#include "convert/names/dwarf/scopes.h"
#include "convert/names/search/file_key.h"

/* An entry holds those sections that the file has only compressed, and then the index. */
enum { PART_BOUNDS = DEBUG_SECTION_END, PART_VALUES, PART_OFFSETS, PART_END };

_Static_assert((int)PART_END <= (int)CACHE_MAX_PARTS, "an entry has room for all parts");

static uint64_t lowest_code_address(const struct elf_file *file)
{
    uint64_t lowest = UINT64_MAX;

    array_each (section, &file->sections)
        if (section->flags & SHF_EXECINSTR)
            lowest = MIN(lowest, section->address);
    return MAX(lowest, 1);
}

struct debug_source *debug_source_open(struct image_files *files)
{
    struct elf_file *file = image_files_with(files, ".debug_info");

    /* A kernel module's DWARF means nothing until it is relocated. */
    if (!file || file->type == ET_REL)
        return NULL;

    struct debug_source *source = NEW(struct debug_source);

    *source = (struct debug_source){files, file, image_files_open_shared(files, file),
                                    lowest_code_address(file), image_files_modified_s(files)};
    source->key = cache_key_with_file(image_files_key(files), source->shared_file);
    return source;
}

/* From the units themselves: clang writes no .debug_aranges, and a mixed program has it in part. */
static void index_units(struct debug_source *source)
{
    struct code_bounds bounds = {source->code_start};
    struct dwarf_reader reader;
    Dwarf_CU *cu = NULL;
    Dwarf_Die root;
    int status = dwarf_reader_open(&reader, &source->sections) ? 0 : -1;

    while (!status && !(status = dwarf_get_units(reader.dwarf, cu, &cu, NULL, NULL, &root, NULL))) {
        if (!root.cu || dwarf_tag(&root) == DW_TAG_invalid)
            elf_file_note_damage(source->file, DAMAGED_DWARF);
        else if (die_add_ranges(&root, &bounds, &source->unit_by_address,
                                (uint32_t)source->unit_offsets.count + 1))
            array_push(&source->unit_offsets, dwarf_dieoffset(&root));
    }
    if (status < 0)
        elf_file_note_damage(source->file, DAMAGED_DWARF);
    range_map_finish(&source->unit_by_address);
    dwarf_reader_close(&reader);
}

static void load_own(struct debug_source *source)
{
    struct cache_key key = cache_key_named(source->key, "sections");
    struct bytes parts[CACHE_MAX_PARTS] = {0};

    if (cache_get(key, &source->cached)) {
        source->sections = dwarf_sections_with(source->file, source->cached.parts);
        array_show(&source->unit_by_address.bounds, source->cached.parts[PART_BOUNDS]);
        array_show(&source->unit_by_address.values, source->cached.parts[PART_VALUES]);
        array_show(&source->unit_offsets, source->cached.parts[PART_OFFSETS]);
        return;
    }
    dwarf_sections_unpack(source->file, source->files->context->search->jobs);
    source->sections = dwarf_sections_of(source->file, "");
    index_units(source);
    dwarf_sections_unpacked(source->file, parts);
    parts[PART_BOUNDS] = array_bytes(&source->unit_by_address.bounds);
    parts[PART_VALUES] = array_bytes(&source->unit_by_address.values);
    parts[PART_OFFSETS] = array_bytes(&source->unit_offsets);
    if (!source->file->damage)
        cache_put(key, parts);
}

/* The libraries of one package share this file, and its entry. */
static void load_shared(struct debug_source *source)
{
    struct elf_file *file = source->shared_file;
    struct cache_key key = cache_key_with_file(cache_root(source->key.cache), file);
    struct bytes parts[CACHE_MAX_PARTS] = {0};

    key = cache_key_named(key, "shared sections");
    if (cache_get(key, &source->shared_cached)) {
        source->shared_sections = dwarf_sections_with(file, source->shared_cached.parts);
        return;
    }
    source->shared_sections = dwarf_sections_of(file, "");
    if (dwarf_sections_unpacked(file, parts) && !file->damage)
        cache_put(key, parts);
}

void debug_source_load(struct debug_source *source)
{
    if (!once_begin(&source->loaded))
        return;
    load_own(source);
    if (source->shared_file)
        load_shared(source);
    once_end(&source->loaded);
}

void debug_source_close(struct debug_source *source)
{
    if (!source)
        return;
    if (!source->cached.mapping.size) {
        range_map_free(&source->unit_by_address);
        array_free(&source->unit_offsets);
    }
    cache_entry_release(&source->cached);
    cache_entry_release(&source->shared_cached);
    elf_file_close(source->shared_file);
    dwarf_sections_drop(source->file);
    free(source);
}
