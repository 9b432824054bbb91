/* The layouts are those of pcHeader, _func and inlinedCall in Go's runtime package. */
#include "convert/runtime/go/go_table.h"

enum { INLINED_CALL_VALUES = 2, INLINED_CALL_DATA = 3 }; /* places in a record's two lists */

static const uint32_t magic_numbers[] = {
    [GO_1_2] = 0xfffffffb,
    [GO_1_16] = 0xfffffffa,
    [GO_1_18] = 0xfffffff0,
    [GO_1_20] = 0xfffffff1,
};

static uint64_t number_at(struct bytes bytes, uint64_t index, size_t size)
{
    struct cursor cursor = cursor_over(bytes_from(bytes, index * size));

    return cursor_number(&cursor, size);
}

static size_t index_field_size(const struct go_table *table)
{
    return table->version >= GO_1_18 ? sizeof(uint32_t) : table->word_size;
}

/* The index pairs each entry with its record, and ends with the end of the last function. */
static uint64_t entry_of(const struct go_table *table, uint64_t number)
{
    return table->text + number_at(table->index, 2 * number, index_field_size(table));
}

static bool read_version(struct go_table *table, struct cursor *header)
{
    uint32_t magic = cursor_u32(header);
    uint16_t padding = cursor_u16(header);

    table->instruction_size = cursor_u8(header);
    table->word_size = cursor_u8(header);
    while (table->version < GO_1_20 && magic_numbers[table->version] != magic)
        table->version++;
    return magic == magic_numbers[table->version] && !padding &&
           (table->word_size == 4 || table->word_size == 8);
}

static void read_parts(struct go_table *table, struct cursor *header, struct bytes whole)
{
    struct bytes *parts[] = {&table->names, &table->unit_files, &table->file_names, &table->values,
                             &table->records};

    if (table->version == GO_1_2) {
        table->names = table->file_names = table->values = table->records = whole;
        table->index = cursor_bytes(header, (2 * table->function_count + 1) * table->word_size);
        table->unit_files = bytes_from(whole, cursor_u32(header));
        return;
    }
    cursor_skip(header, table->word_size); /* the number of files */
    if (table->version >= GO_1_18)
        table->text = cursor_number(header, table->word_size);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = bytes_from(whole, cursor_number(header, table->word_size));
    table->index = table->records;
}

/* Go's own linker puts Go's code first. Its entry point, "_rt0_ARCH_OS", proves that it did. */
static bool starts_at_text(struct go_table *table, const struct go_module *module)
{
    struct go_function function;

    table->text = module->text_section;
    return go_table_function_at(table, module->entry_point, &function) &&
           function.start == module->entry_point && strncmp(function.name, "_rt0_", 5) == 0;
}

/* Go 1.26 leaves the start of the code out of the header, and a relocation may hide it earlier. */
static bool place(struct go_table *table, const struct go_module *module)
{
    enum { TEXT = 22, FUNCTION_DATA_1_18 = 38, FUNCTION_DATA_1_20 = 40 }; /* words of moduledata */
    uint64_t function_data =
        module->words[table->version >= GO_1_20 ? FUNCTION_DATA_1_20 : FUNCTION_DATA_1_18];

    if (table->version < GO_1_18)
        return true;
    if (function_data)
        table->function_data = image_files_bytes_at(module->files, function_data);
    table->text = module->words[TEXT] ?: table->text ?: module->text_symbol;
    return table->text || starts_at_text(table, module);
}

bool go_table_read(struct go_table *table, const struct go_module *module)
{
    struct cursor header = cursor_over(module->table);

    *table = (struct go_table){0};
    if (read_version(table, &header)) {
        table->function_count = cursor_number(&header, table->word_size);
        read_parts(table, &header, module->table);
        if (!header.failed &&
            table->function_count <= table->index.size / (2 * index_field_size(table)) &&
            place(table, module))
            return true;
    }
    *table = (struct go_table){0};
    return false;
}

static void read_inlining(const struct go_table *table, struct cursor *record, uint32_t value_count,
                          struct go_function *function)
{
    cursor_skip(record, 3); /* kind and flags */

    unsigned data_count = cursor_u8(record);
    struct bytes values = cursor_bytes(record, value_count * sizeof(uint32_t));
    struct bytes data = cursor_bytes(record, data_count * sizeof(uint32_t));

    if (record->failed || data_count <= INLINED_CALL_DATA)
        return;
    function->call_values = (uint32_t)number_at(values, INLINED_CALL_VALUES, sizeof(uint32_t));
    function->inlined_calls =
        bytes_from(table->function_data, number_at(data, INLINED_CALL_DATA, sizeof(uint32_t)));
}

bool go_table_function_at(const struct go_table *table, uint64_t address,
                          struct go_function *function)
{
    size_t next = first_index_where(i, table->function_count, entry_of(table, i) > address);

    if (!next || address >= entry_of(table, next))
        return false;

    uint64_t offset = number_at(table->index, 2 * next - 1, index_field_size(table));
    struct cursor record = cursor_over(bytes_from(table->records, offset));

    *function = (struct go_function){.start = entry_of(table, next - 1)};
    function->size = entry_of(table, next) - function->start;
    cursor_skip(&record, index_field_size(table));
    function->name = bytes_string_at(table->names, cursor_u32(&record));
    cursor_skip(&record, 2 * sizeof(uint32_t)); /* size of the arguments; deferred return */
    function->depth_values = cursor_u32(&record);
    function->file_values = cursor_u32(&record);
    function->line_values = cursor_u32(&record);

    uint32_t value_count = cursor_u32(&record);

    if (table->version >= GO_1_16)
        function->first_unit_file = cursor_u32(&record);
    if (table->version >= GO_1_20)
        function->declared_line = cursor_u32(&record);
    if (table->version >= GO_1_18)
        read_inlining(table, &record, value_count, function);
    /* C code that Go's linker placed among Go's is listed too, but with no frame sizes. */
    return *function->name && function->depth_values;
}

/* A run of pairs: a zigzag change of the value, and the length of the code that it holds for. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t offset, uint64_t address)
{
    struct cursor cursor = cursor_over(bytes_from(table->values, offset));
    uint32_t value = UINT32_MAX;

    for (uint64_t end = function->start; offset && cursor_left(&cursor);) {
        uint32_t change = (uint32_t)cursor_varint(&cursor);

        if (!change && end != function->start)
            break;
        value += (change >> 1) ^ -(change & 1);
        end += cursor_varint(&cursor) * table->instruction_size;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

bool go_table_stack_depth(const struct go_table *table, const struct go_function *function,
                          uint64_t address, uint64_t *bytes)
{
    int32_t depth = value_at(table, function, function->depth_values, address);

    *bytes = (uint64_t)depth;
    return depth >= 0;
}

static const char *file_at(const struct go_table *table, const struct go_function *function,
                           uint64_t address)
{
    int32_t file = value_at(table, function, function->file_values, address);
    uint64_t index = (uint64_t)function->first_unit_file + (uint32_t)file;

    if (file < 0 || index >= table->unit_files.size / sizeof(uint32_t))
        return NULL;

    const char *path =
        bytes_string_at(table->file_names, number_at(table->unit_files, index, sizeof(uint32_t)));

    return *path ? path : NULL;
}

static struct source_frame frame_at(const struct go_table *table,
                                    const struct go_function *function, uint64_t address)
{
    int32_t line = value_at(table, function, function->line_values, address);

    return (struct source_frame){.file.path = file_at(table, function, address),
                                 .line = (uint32_t)MAX(line, 0)};
}

/* Fills in the inlined function at `*address`, and moves that to where it was called. */
static bool step_out(const struct go_table *table, const struct go_function *function,
                     uint64_t *address, struct source_frame *frame)
{
    int32_t number = value_at(table, function, function->call_values, *address);
    size_t size = table->version >= GO_1_20 ? 16 : 20,
           name_offset = table->version >= GO_1_20 ? 4 : 12;
    struct cursor call =
        cursor_over(bytes_slice(function->inlined_calls, (uint32_t)number * size, size));

    cursor_skip(&call, name_offset);

    uint32_t name = cursor_u32(&call);
    uint32_t call_offset = cursor_u32(&call);

    /* A name that starts in the middle of another shows a layout that is not the known one. */
    if (number < 0 || call.failed || call_offset >= function->size ||
        !*bytes_string_at(table->names, name) || (name && table->names.data[name - 1]))
        return false;
    frame->name = bytes_string_at(table->names, name);
    frame->declared_in = frame->file;
    frame->declared_line = cursor_u32(&call);
    *address = function->start + call_offset;
    return true;
}

void go_table_describe(const struct go_table *table, const struct go_function *function,
                       uint64_t address, struct code_name *name)
{
    struct source_frame frame = frame_at(table, function, address);

    name->start = function->start;
    name->size = function->size;
    while (name->frames.count + 1 < PROFILE_MAX_INLINE_DEPTH &&
           step_out(table, function, &address, &frame)) {
        array_push(&name->frames, frame);
        frame = frame_at(table, function, address);
    }
    frame.name = function->name;
    frame.declared_in.path = file_at(table, function, function->start);
    frame.declared_line =
        function->declared_line ?: frame_at(table, function, function->start).line;
    array_push(&name->frames, frame);
}
