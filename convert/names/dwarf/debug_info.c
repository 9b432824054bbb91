#include "convert/names/dwarf/debug_info.h"

#include <dwarf.h>

#include "convert/names/dwarf/line_table.h"
#include "convert/names/dwarf/qualified_name.h"
#include "convert/names/dwarf/scopes.h"
#include "convert/names/dwarf/split_unit.h"
#include "format/demangle/demangle.h"
#include "format/support/text.h"

struct unit {
    Dwarf_Die root; /* of the skeleton, if it is split */
    uint32_t number;
    struct line_table *lines;
    bool is_skeleton, split_was_sought;
    struct split_unit *split;
    struct unit_functions functions;
};

struct debug_info {
    const struct debug_source *source;
    const struct symbol_table *symbols;
    struct name_cache *names;
    struct dwarf_reader reader, shared_reader;
    struct split_finder split_finder;

    ARRAY(struct unit *) units; /* those that were opened */
    struct id_map unit_by_number;
    ARRAY(struct line_table *) line_tables;
    struct id_map line_table_by_unit;
    ARRAY(struct source_frame) functions; /* only their names and declarations */
    struct id_map function_by_entry;
    struct die_children children;

    /* Of the last look-up. */
    const void *function_entry;
    struct inlined_calls inlined;
    struct line_rows rows;
};

struct debug_info *debug_info_open(struct debug_source *source, const struct symbol_table *symbols,
                                   struct name_cache *names)
{
    struct debug_info *info = NEW(struct debug_info);

    *info = (struct debug_info){
        source, symbols, names,
        .split_finder = {source->files, &source->sections, &source->warned_of_split_unit}};
    debug_source_load(source);
    if (dwarf_reader_open(&info->reader, &source->sections) && source->shared_file &&
        dwarf_reader_open(&info->shared_reader, &source->shared_sections))
        dwarf_setalt(info->reader.dwarf, info->shared_reader.dwarf);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    array_each (unit, &info->units) {
        unit_functions_free(&(*unit)->functions);
        split_unit_close((*unit)->split);
        free(*unit);
    }
    array_free(&info->units);
    id_map_free(&info->unit_by_number);
    array_each (table, &info->line_tables)
        line_table_free(*table);
    array_free(&info->line_tables);
    id_map_free(&info->line_table_by_unit);
    array_free(&info->functions);
    id_map_free(&info->function_by_entry);
    die_children_free(&info->children);
    inlined_calls_free(&info->inlined);
    array_free(&info->rows.rows);
    split_finder_free(&info->split_finder);
    dwarf_reader_close(&info->reader);
    dwarf_reader_close(&info->shared_reader);
    free(info);
}

/* NULL if the unit has none. */
static struct line_table *line_table_of(struct debug_info *info, Dwarf_CU *cu)
{
    uint32_t number = id_map_get(&info->line_table_by_unit, (uintptr_t)cu, 0);
    struct dwarf_reader *reader =
        dwarf_cu_getdwarf(cu) == info->reader.dwarf ? &info->reader : &info->shared_reader;
    struct line_table *table = NULL;
    Dwarf_Die root;

    if (number)
        return info->line_tables.items[number - 1];
    if (dwarf_cu_die(cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_hasattr(&root, DW_AT_stmt_list)) {
        table = line_table_open(&reader->sections, die_number(&root, DW_AT_stmt_list),
                                or_empty(die_string(&root, DW_AT_comp_dir)));
        if (!table)
            elf_file_note_damage(info->source->file, DAMAGED_DWARF);
    }
    array_push(&info->line_tables, table);
    id_map_set(&info->line_table_by_unit, (uintptr_t)cu, 0, (uint32_t)info->line_tables.count);
    return table;
}

/* NULL if no unit holds the address. */
static struct unit *unit_at(struct debug_info *info, uint64_t address)
{
    const struct debug_source *source = info->source;
    uint32_t number = range_map_at(&source->unit_by_address, address);
    uint32_t opened = id_map_get(&info->unit_by_number, number, 0);
    Dwarf_Die root;

    if (opened)
        return info->units.items[opened - 1];
    if (!number || !dwarf_offdie(info->reader.dwarf, source->unit_offsets.items[number - 1], &root))
        return NULL;

    struct unit *unit = NEW(struct unit);

    *unit = (struct unit){root, number, line_table_of(info, root.cu), split_unit_name(&root),
                          .functions = {root, {source->code_start}}};
    array_push(&info->units, unit);
    id_map_set(&info->unit_by_number, number, 0, (uint32_t)info->units.count);
    return unit;
}

static void seek_split_unit(struct debug_info *info, struct unit *unit)
{
    unit->split_was_sought = true;
    unit->split = split_unit_open(&info->split_finder, &unit->root);
    if (unit->split) {
        unit->functions.root = unit->split->root;
        dwarf_lowpc(&unit->root, &unit->functions.bounds.split_base);
    }
}

static struct source_path file_numbered(struct debug_info *info, struct line_table *table,
                                        uint64_t index)
{
    struct source_path file = table ? line_table_file(table, index) : (struct source_path){0};

    file.built_s = file.path ? info->source->built_s : 0;
    return file;
}

/* After link-time optimization or dwz, the attribute may come from another unit's entry. */
static struct source_path file_of(struct debug_info *info, struct unit *unit, Dwarf_Die *die,
                                  unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word index;

    if (dwarf_formudata(die_attribute(die, attribute, &found), &index) != 0)
        return (struct source_path){0};
    return file_numbered(info, unit->split ? unit->lines : line_table_of(info, found.cu), index);
}

static bool is_cplusplus(Dwarf_Die *root)
{
    int language = dwarf_srclang(root);

    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* True of "__libc_malloc" and "malloc"; false of two functions that the linker folded into one. */
static bool names_are_akin(const char *symbol, const char *name)
{
    return memmem(symbol, strlen(symbol), name, strcspn(name + 1, "<") + 1) || strstr(name, symbol);
}

/* The symbol of its out-of-line copy comes first, so that a function has one name. */
static void name_unmangled(struct debug_info *info, struct unit *unit, Dwarf_Die *die,
                           const char *name, struct source_frame *frame)
{
    struct buffer qualified = {0};
    bool is_local =
        is_cplusplus(&unit->functions.root) && put_qualifiers(&info->children, die, &qualified);
    struct unit_function *copy = unit_function_from(&unit->functions, die, is_local);
    const char *symbol = copy ? symbol_table_at(info->symbols, copy->entry).name : NULL;

    if (symbol)
        name_cache_name_frame(info->names, symbol, frame);
    if (!symbol || !names_are_akin(frame->name, name)) {
        buffer_put_string(&qualified, name);
        frame->name = interner_string(&info->names->texts, buffer_string(&qualified));
        frame->linkage_name = NULL;
    }
    buffer_free(&qualified);
}

static struct source_frame declaration_frame(struct debug_info *info, struct unit *unit,
                                             Dwarf_Die *die)
{
    return (struct source_frame){.declared_in = file_of(info, unit, die, DW_AT_decl_file),
                                 .declared_line = (uint32_t)die_number(die, DW_AT_decl_line)};
}

/*
 * For a frame that has its names. C has one external function of a name; other languages have more.
 */
static void set_origin(struct debug_info *info, Dwarf_Die *die, struct source_frame *frame)
{
    const char *symbol = frame->linkage_name ?: frame->name;
    bool is_unique =
        symbol_is_unique(symbol) ||
        ((same_string(symbol, frame->name) || symbol_is_piece(symbol) ||
          starts_with(symbol, GLIBC_ALIAS_PREFIX)) &&
         !symbol_is_mangled(symbol) && die_attribute(die, DW_AT_external, &(Dwarf_Attribute){0}));

    if (is_unique)
        frame->origin = NULL;
    else if (frame->declared_in.path)
        name_cache_set_origin(info->names, frame->declared_in.path, frame->declared_line, frame);
}

/* A frame with the names and declaration of the function that `die` is an instance of. */
static struct source_frame function_frame(struct debug_info *info, struct unit *unit, Dwarf_Die die)
{
    Dwarf_Die origin;

    if (die_follow(&die, DW_AT_abstract_origin, &origin))
        die = origin;

    uint32_t number = id_map_get(&info->function_by_entry, (uintptr_t)die.addr, unit->number);

    if (number)
        return info->functions.items[number - 1];

    struct source_frame frame = declaration_frame(info, unit, &die);
    const char *mangled = die_mangled_name(&die), *name = die_string(&die, DW_AT_name);

    if (mangled)
        name_cache_name_frame(info->names, mangled, &frame);
    else if (name)
        name_unmangled(info, unit, &die, name, &frame);
    if (frame.name)
        set_origin(info, &die, &frame);
    array_push(&info->functions, frame);
    id_map_set(&info->function_by_entry, (uintptr_t)die.addr, unit->number,
               (uint32_t)info->functions.count);
    return frame;
}

static void take_extent(struct unit *unit, Dwarf_Die *function, uint64_t address,
                        struct code_name *name)
{
    struct range_map ranges = {0};

    die_add_ranges(function, &unit->functions.bounds, &ranges, 1);
    array_each (range, &ranges.ranges)
        if (address >= range->start && address < range->end) {
            name->start = range->start;
            name->size = range->end - range->start;
        }
    range_map_free(&ranges);
}

/* The frame of the function that holds the code, named by its symbol if it has one. */
static struct source_frame holder_frame(struct debug_info *info, struct unit *unit,
                                        Dwarf_Die *function, uint64_t address,
                                        struct code_name *name)
{
    if (!name->frames.count) {
        struct source_frame frame = function_frame(info, unit, *function);

        if (frame.name)
            take_extent(unit, function, address, name);
        return frame;
    }

    struct source_frame frame = declaration_frame(info, unit, function);

    frame.name = name->frames.items[0].name;
    frame.linkage_name = name->frames.items[0].linkage_name;
    frame.origin = name->frames.items[0].origin;
    set_origin(info, function, &frame);
    return frame;
}

/* Pushes the inlined frames. `place` starts as that of the address, and ends in their holder. */
static void push_inlined(struct debug_info *info, struct unit *unit, uint64_t address,
                         struct source_frame *place, struct code_name *name)
{
    for (uint32_t number = range_map_at(&info->inlined.innermost, address); number;) {
        struct inlined_call *call = &info->inlined.calls.items[number - 1];
        struct source_frame frame = function_frame(info, unit, call->die);

        frame.file = place->file;
        frame.line = place->line;
        /* A name may be in a dwz file that is missing. The code then counts for the call's line. */
        if (frame.name)
            array_push(&name->frames, frame);
        place->file = file_of(info, unit, &call->die, DW_AT_call_file);
        place->line = (uint32_t)die_number(&call->die, DW_AT_call_line);
        number = call->caller;
    }
}

static void describe_in_unit(struct debug_info *info, struct unit *unit, uint64_t address,
                             struct code_name *name)
{
    struct source_frame place = {0};
    const struct line_row *row =
        unit->lines ? line_table_row_at(unit->lines, info->source->code_start, address, &info->rows)
                    : NULL;
    struct unit_function *found = unit_function_at(&unit->functions, address);

    if (unit->functions.damaged && !unit->split)
        elf_file_note_damage(info->source->file, DAMAGED_DWARF);
    if (row) {
        place.file = file_numbered(info, unit->lines, row->file);
        place.line = row->line;
    }
    if (found) {
        Dwarf_Die function = found->die;
        struct source_frame holder = holder_frame(info, unit, &function, address, name);

        if (!holder.name)
            return;
        if (info->function_entry != function.addr)
            inlined_calls_read(&info->inlined, &function, &unit->functions.bounds);
        info->function_entry = function.addr;
        name->frames.count = 0;
        push_inlined(info, unit, address, &place, name);
        array_push(&name->frames, holder);
    }
    if (name->frames.count) {
        array_last(&name->frames)->file = place.file;
        array_last(&name->frames)->line = place.line;
    }
}

bool debug_info_describe(struct debug_info *info, uint64_t address, struct code_name *name)
{
    struct unit *unit = unit_at(info, address);

    if (!unit)
        return true;
    if (unit->is_skeleton && !unit->split_was_sought)
        seek_split_unit(info, unit);
    describe_in_unit(info, unit, address, name);
    return !unit->is_skeleton;
}

void debug_info_code_runs(struct debug_info *info, uint64_t start, uint32_t size,
                          code_run_array *runs)
{
    const struct unit *unit = unit_at(info, start);
    struct line_table *lines = unit ? unit->lines : NULL;
    const struct line_row *row =
        lines ? line_table_row_at(lines, info->source->code_start, start, &info->rows) : NULL;
    const struct line_row *last = NULL;

    for (uint64_t done = 0, end; row && done < size; done = end, last = row++) {
        end = (row < array_last(&info->rows.rows) ? row[1].address : info->rows.end) - start;
        end = MIN(end, size);
        if (end <= done)
            break;
        if (!last || last->file != row->file || last->line != row->line)
            array_push(runs,
                       (struct code_run){0, row->line, file_numbered(info, lines, row->file)});
        array_last(runs)->bytes += (uint32_t)(end - done);
        if (row == array_last(&info->rows.rows))
            break;
    }
}
