#include "convert/names/dwarf/split_unit.h"

#include <dwarf.h>

#include "convert/names/dwarf/source_path.h"
#include "convert/names/elf/unpack.h"
#include "format/support/text.h"

static uint64_t unit_id(Dwarf_Die *root)
{
    uint64_t id = 0;

    dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id ?: die_number(root, DW_AT_GNU_dwo_id);
}

/*
 * A split unit counts its addresses, and before DWARF 5 its ranges, from where its skeleton says.
 */
static bool open_reader(const struct split_finder *finder, Dwarf_Die *skeleton,
                        struct dwarf_sections sections, struct split_unit *unit)
{
    uint64_t address_base =
        die_number(skeleton, DW_AT_addr_base) ?: die_number(skeleton, DW_AT_GNU_addr_base);

    sections.of[DEBUG_ADDR] = bytes_from(finder->sections->of[DEBUG_ADDR], address_base);
    sections.of[DEBUG_RANGES] =
        bytes_from(finder->sections->of[DEBUG_RANGES], die_number(skeleton, DW_AT_GNU_ranges_base));
    if (dwarf_reader_open(&unit->reader, &sections))
        for (Dwarf_CU *cu = NULL;
             dwarf_get_units(unit->reader.dwarf, cu, &cu, NULL, NULL, &unit->root, NULL) == 0;)
            if (unit->root.cu && unit_id(&unit->root) == unit_id(skeleton))
                return true;
    dwarf_reader_close(&unit->reader);
    return false;
}

/* What a column of a package's index is for; DEBUG_SECTION_END if it is not needed. */
static enum dwarf_section section_of_column(uint32_t column, unsigned version)
{
    if (column == DW_SECT_RNGLISTS && version >= 5)
        return DEBUG_RNGLISTS;
    if (column == DW_SECT_STR_OFFSETS)
        return DEBUG_STR_OFFSETS;
    if (column == DW_SECT_ABBREV)
        return DEBUG_ABBREV;
    return column == DW_SECT_INFO ? DEBUG_INFO : DEBUG_SECTION_END;
}

/* Narrows a package's sections to one unit's parts. */
static bool select_in_package(struct bytes index_bytes, uint64_t id,
                              struct dwarf_sections *sections)
{
    struct cursor index = cursor_over(index_bytes);
    unsigned version = (uint16_t)cursor_u32(&index);
    uint64_t row_size = cursor_u32(&index) * sizeof(uint32_t);
    uint64_t row_count = cursor_u32(&index);
    uint64_t slot_count = cursor_u32(&index), row = 0;
    struct cursor ids = cursor_over(cursor_bytes(&index, slot_count * sizeof(uint64_t)));
    struct cursor rows = cursor_over(cursor_bytes(&index, slot_count * sizeof(uint32_t)));
    struct cursor columns = cursor_over(cursor_bytes(&index, row_size));
    struct bytes all_offsets = cursor_bytes(&index, row_count * row_size);
    struct bytes all_sizes = cursor_bytes(&index, row_count * row_size);

    while (!row && cursor_left(&ids)) {
        uint32_t slot_row = cursor_u32(&rows);

        row = cursor_u64(&ids) == id ? slot_row : 0;
    }
    if (!row)
        return false;

    struct cursor offsets = cursor_over(bytes_from(all_offsets, (row - 1) * row_size));
    struct cursor sizes = cursor_over(bytes_from(all_sizes, (row - 1) * row_size));

    while (cursor_left(&columns)) {
        enum dwarf_section section = section_of_column(cursor_u32(&columns), version);
        uint32_t offset = cursor_u32(&offsets);
        uint32_t size = cursor_u32(&sizes);

        if (section != DEBUG_SECTION_END)
            sections->of[section] = bytes_slice(sections->of[section], offset, size);
    }
    return true;
}

/* Places near the binary are near its local copy, if it has one. */
static void list_places(struct split_finder *finder, const char *path, string_array *places)
{
    struct elf_file *local = image_files_get(finder->files, FILE_LOCAL);

    search_list_places(finder->files->context->searcher, path,
                       local ? local->path : image_files_path(finder->files), places);
}

static void open_packages(struct split_finder *finder)
{
    char *path = string_printf("%s.dwp", image_files_path(finder->files));
    string_array places = {0};
    struct error ignored;

    list_places(finder, path, &places);
    array_each (place, &places) {
        struct elf_file *package = elf_file_open(*place, &ignored);

        if (package)
            array_push(&finder->packages, package);
    }
    string_array_free(&places);
    free(path);
    finder->packages_opened = true;
}

static bool find_in_packages(struct split_finder *finder, Dwarf_Die *skeleton,
                             struct split_unit *unit)
{
    if (!finder->packages_opened)
        open_packages(finder);
    array_each (package, &finder->packages) {
        struct dwarf_sections sections = dwarf_sections_of(*package, ".dwo");

        if (select_in_package(elf_file_content_of(*package, ".debug_cu_index"), unit_id(skeleton),
                              &sections) &&
            open_reader(finder, skeleton, sections, unit))
            return true;
    }
    return false;
}

static bool find_own_file(struct split_finder *finder, Dwarf_Die *skeleton, const char *name,
                          struct split_unit *unit)
{
    char *path = source_path_join(or_empty(die_string(skeleton, DW_AT_comp_dir)), "", name);
    string_array places = {0};
    const char *state = "is missing";
    struct error err = {0};

    list_places(finder, path, &places);
    if (*name != '/')
        list_places(finder, name, &places);
    array_each (place, &places) {
        unit->file = elf_file_open(*place, &err);
        if (unit->file &&
            open_reader(finder, skeleton, dwarf_sections_of(unit->file, ".dwo"), unit))
            break;
        if (unit->file || !err.code)
            state = "is damaged or from another build";
        elf_file_close(unit->file);
        unit->file = NULL;
    }
    if (!unit->file && !atomic_exchange(finder->warned, true)) {
        console_warn(finder->files->context->console,
                     "%s lacks some inlined functions: %s %s; name the folder of its .dwo or .dwp "
                     "files with --symbol-path",
                     image_files_path(finder->files), path, state);
    }
    string_array_free(&places);
    free(path);
    return unit->file;
}

const char *split_unit_name(const Dwarf_Die *skeleton)
{
    return die_string(skeleton, DW_AT_dwo_name) ?: die_string(skeleton, DW_AT_GNU_dwo_name);
}

struct split_unit *split_unit_open(struct split_finder *finder, Dwarf_Die *skeleton)
{
    const char *name = split_unit_name(skeleton);
    struct split_unit unit = {0};

    if (name &&
        (find_in_packages(finder, skeleton, &unit) || find_own_file(finder, skeleton, name, &unit)))
        return memory_copy(&unit, sizeof unit);
    return NULL;
}

void split_unit_close(struct split_unit *unit)
{
    if (!unit)
        return;
    dwarf_reader_close(&unit->reader);
    elf_file_close(unit->file);
    free(unit);
}

void split_finder_free(struct split_finder *finder)
{
    array_each (package, &finder->packages)
        elf_file_close(*package);
    array_free(&finder->packages);
}
