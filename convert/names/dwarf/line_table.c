#include "convert/names/dwarf/line_table.h"

#include <dwarf.h>

#include "convert/names/dwarf/range_map.h"
#include "convert/names/dwarf/source_path.h"

enum { MD5_BYTES = 16 };

/* A folder or a file. */
struct entry {
    const char *name;
    uint64_t folder;
    struct source_path file; /* its path is made when first wanted */
};

typedef ARRAY(struct entry) entry_array;

struct line_table {
    const struct dwarf_sections *sections;
    size_t offset_size;
    uint8_t instruction_size, line_range, first_special_opcode;
    int8_t line_base;
    struct bytes operand_counts, program;
    entry_array folders, files;

    bool indexed;
    u64_array sequence_offsets; /* in `program` */
    struct range_map sequences;
};

static void read_old_entries(struct line_table *table, struct cursor *header, const char *folder)
{
    array_push(&table->folders, (struct entry){folder});
    for (const char *name; *(name = cursor_string(header));)
        array_push(&table->folders, (struct entry){name});
    array_push(&table->files, (struct entry){""});
    for (const char *name; *(name = cursor_string(header));) {
        struct entry entry = {name, cursor_varint(header)};

        entry.file.modified_s = cursor_varint(header);
        entry.file.size = cursor_varint(header);
        array_push(&table->files, entry);
    }
}

struct field {
    const char *text;
    uint64_t number;
    struct bytes block;
};

static struct field read_field(const struct line_table *table, struct cursor *header, uint64_t form)
{
    struct field field = {""};

    switch (form) {
    case DW_FORM_string:
        field.text = cursor_string(header);
        break;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        field.text =
            bytes_string_at(table->sections->of[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR],
                            cursor_number(header, table->offset_size));
        break;
    case DW_FORM_udata:
        field.number = cursor_varint(header);
        break;
    case DW_FORM_data1:
        field.number = cursor_u8(header);
        break;
    case DW_FORM_data2:
        field.number = cursor_u16(header);
        break;
    case DW_FORM_data4:
        field.number = cursor_u32(header);
        break;
    case DW_FORM_data8:
        field.number = cursor_u64(header);
        break;
    case DW_FORM_data16:
        field.block = cursor_bytes(header, MD5_BYTES);
        break;
    case DW_FORM_block:
        field.block = cursor_bytes(header, cursor_varint(header));
        break;
    default:
        header->failed = true;
    }
    return field;
}

/* Since version 5, a list of entries starts with the content and form of their fields. */
static void read_entries(const struct line_table *table, struct cursor *header,
                         entry_array *entries)
{
    static const uint8_t no_checksum[MD5_BYTES];
    unsigned field_count = cursor_u8(header);
    const struct cursor first_field = *header;

    for (unsigned i = 0; i < 2 * field_count; i++)
        cursor_varint(header);
    for (uint64_t left = cursor_varint(header); left && field_count && !header->failed; left--) {
        struct cursor fields = first_field;
        struct entry entry = {""};

        for (unsigned i = 0; i < field_count; i++) {
            uint64_t content = cursor_varint(&fields);
            struct field field = read_field(table, header, cursor_varint(&fields));

            if (content == DW_LNCT_path)
                entry.name = field.text;
            else if (content == DW_LNCT_directory_index)
                entry.folder = field.number;
            else if (content == DW_LNCT_timestamp)
                entry.file.modified_s = field.number;
            else if (content == DW_LNCT_size)
                entry.file.size = field.number;
            else if (content == DW_LNCT_MD5 &&
                     !bytes_equal(field.block, (struct bytes){no_checksum, MD5_BYTES}))
                entry.file.md5 = field.block;
        }
        array_push(entries, entry);
    }
}

static bool read_header(struct line_table *table, struct cursor section, const char *folder)
{
    uint64_t size = cursor_u32(&section);

    table->offset_size = size == UINT32_MAX ? 8 : 4;
    if (size == UINT32_MAX)
        size = cursor_u64(&section);

    struct cursor unit = cursor_over(cursor_bytes(&section, size));
    unsigned version = cursor_u16(&unit);

    if (version >= 5)
        cursor_skip(&unit, 2); /* the sizes of an address and a segment selector */

    struct cursor header =
        cursor_over(cursor_bytes(&unit, cursor_number(&unit, table->offset_size)));

    table->program = cursor_bytes(&unit, cursor_left(&unit));
    table->instruction_size = cursor_u8(&header);
    cursor_skip(&header, version >= 4 ? 2 : 1); /* operations per instruction; default is_stmt */
    table->line_base = (int8_t)cursor_u8(&header);
    table->line_range = cursor_u8(&header);
    table->first_special_opcode = cursor_u8(&header);
    table->operand_counts = cursor_bytes(&header, table->first_special_opcode - UINT64_C(1));
    if (version >= 5) {
        read_entries(table, &header, &table->folders);
        read_entries(table, &header, &table->files);
    } else {
        read_old_entries(table, &header, folder);
    }
    return !header.failed && version >= 2 && version <= 5 && table->line_range;
}

struct line_table *line_table_open(const struct dwarf_sections *sections, uint64_t offset,
                                   const char *folder)
{
    struct line_table *table = NEW(struct line_table);

    table->sections = sections;
    if (read_header(table, cursor_over(bytes_from(sections->of[DEBUG_LINE], offset)), folder))
        return table;
    line_table_free(table);
    return NULL;
}

void line_table_free(struct line_table *table)
{
    if (!table)
        return;
    array_each (entry, &table->files)
        free((char *)entry->file.path);
    array_free(&table->files);
    array_free(&table->folders);
    array_free(&table->sequence_offsets);
    range_map_free(&table->sequences);
    free(table);
}

struct source_path line_table_file(struct line_table *table, uint64_t index)
{
    if (index >= table->files.count || !*table->files.items[index].name)
        return (struct source_path){0};

    struct entry *entry = &table->files.items[index];
    const struct entry *folders = table->folders.items;

    if (!entry->file.path)
        entry->file.path = source_path_join(table->folders.count ? folders[0].name : "",
                                            entry->folder && entry->folder < table->folders.count
                                                ? folders[entry->folder].name
                                                : "",
                                            entry->name);
    return entry->file;
}

enum step { STEP_NONE, STEP_ROW, STEP_END };

static enum step run_extended_opcode(struct cursor *program, struct line_row *row)
{
    struct cursor operation = cursor_over(cursor_bytes(program, cursor_varint(program)));
    unsigned opcode = cursor_u8(&operation);

    if (opcode == DW_LNE_set_address)
        row->address = cursor_number(&operation, MIN(cursor_left(&operation), sizeof(uint64_t)));
    return opcode == DW_LNE_end_sequence ? STEP_END : STEP_NONE;
}

static enum step run_opcode(const struct line_table *table, struct cursor *program,
                            struct line_row *row)
{
    unsigned opcode = cursor_u8(program), first_special = table->first_special_opcode;
    uint64_t step = table->instruction_size;

    if (opcode >= first_special) {
        row->address += (opcode - first_special) / table->line_range * step;
        row->line += (uint32_t)table->line_base + (opcode - first_special) % table->line_range;
        return STEP_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended_opcode(program, row);
    case DW_LNS_copy:
        return STEP_ROW;
    case DW_LNS_advance_pc:
        row->address += cursor_varint(program) * step;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_signed_varint(program);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (UINT8_MAX - first_special) / table->line_range * step;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(program);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts.data[opcode - 1]; i++)
            cursor_varint(program);
    }
    return STEP_NONE;
}

/* Keeps the last row at each address. Returns the end of the sequence's code, or 0. */
static uint64_t run_sequence(const struct line_table *table, struct cursor *program,
                             struct line_rows *out)
{
    struct line_row row = {.file = 1, .line = 1};

    out->rows.count = out->end = 0;
    while (cursor_left(program)) {
        enum step step = run_opcode(table, program, &row);

        if (step == STEP_END)
            return out->end = row.address;
        if (step == STEP_ROW && out->rows.count && array_last(&out->rows)->address == row.address)
            *array_last(&out->rows) = row;
        else if (step == STEP_ROW)
            array_push(&out->rows, row);
    }
    return 0;
}

static void index_sequences(struct line_table *table, uint64_t code_start, struct line_rows *cache)
{
    for (struct cursor program = cursor_over(table->program); cursor_left(&program);) {
        array_push(&table->sequence_offsets, program.offset);

        uint64_t end = run_sequence(table, &program, cache);

        cache->table = table;
        cache->sequence = (uint32_t)table->sequence_offsets.count;
        if (cache->rows.count && cache->rows.items[0].address >= code_start)
            range_map_add(&table->sequences, cache->rows.items[0].address, end, cache->sequence);
    }
    range_map_finish(&table->sequences);
    table->indexed = true;
}

const struct line_row *line_table_row_at(struct line_table *table, uint64_t code_start,
                                         uint64_t address, struct line_rows *cache)
{
    if (!table->indexed)
        index_sequences(table, code_start, cache);

    uint32_t sequence = range_map_at(&table->sequences, address);

    if (!sequence)
        return NULL;
    if (cache->table != table || cache->sequence != sequence) {
        struct cursor program = cursor_over(table->program);

        cursor_seek(&program, table->sequence_offsets.items[sequence - 1]);
        run_sequence(table, &program, cache);
        cache->table = table;
        cache->sequence = sequence;
    }

    size_t count = first_index_where(i, cache->rows.count, cache->rows.items[i].address > address);

    return count ? &cache->rows.items[count - 1] : NULL;
}
