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

/* Reads one of a function's inlined calls. Returns the offset of its name, or 0. */
static uint32_t read_call(const struct go_table *table, const struct go_function *function,
                          uint32_t number, uint32_t *call_offset, uint32_t *declared_line)
{
    size_t size = table->version >= GO_1_20 ? 16 : 20,
           name_offset = table->version >= GO_1_20 ? 4 : 12;
    struct cursor call = cursor_over(bytes_slice(function->inlined_calls, number * size, size));

    cursor_skip(&call, name_offset);

    uint32_t name = cursor_u32(&call);

    *call_offset = cursor_u32(&call);

    /* A name that starts in the middle of another shows a layout that is not the known one. */
    bool is_sound = !call.failed && *call_offset < function->size &&
                    *bytes_string_at(table->names, name) && (!name || !table->names.data[name - 1]);

    *declared_line = cursor_u32(&call);
    return is_sound ? name : 0;
}

/* Whether the first functions that have inlined calls have sound ones in `function_data`. */
static bool has_sound_calls(const struct go_table *table)
{
    enum { FUNCTIONS_TRIED = 4096, CALLS_TRIED = 16 };
    size_t tried = 0, sound = 0;

    for (uint64_t i = 0; i < MIN(table->function_count, FUNCTIONS_TRIED) && tried < CALLS_TRIED;
         i++) {
        struct go_function function;

        if (!go_table_function_at(table, entry_of(table, i), &function) ||
            !function.has_inlined_calls)
            continue;
        tried++;
        sound += read_call(table, &function, 0, &(uint32_t){0}, &(uint32_t){0}) != 0;
    }
    return 4 * sound >= 3 * tried;
}

/*
 * The word of moduledata that points at it has moved without a new version of the table: it is 38
 * in Go 1.18, 40 from 1.20 and 43 from 1.27. So each is tried.
 */
static void find_function_data(struct go_table *table, const struct go_module *module)
{
    enum { FIRST_WORD = 38 };

    for (size_t word = FIRST_WORD; word < GO_MODULE_WORDS; word++) {
        table->function_data = module->words[word]
                                   ? image_files_bytes_at(module->files, module->words[word])
                                   : (struct bytes){0};
        if (table->function_data.size && has_sound_calls(table))
            return;
    }
    table->function_data = (struct bytes){0};
    /* A copy from the bundle may simply lack the section. */
    table->has_unknown_layout =
        module->words[0] && (elf_file_section_named(module->holder, ".go.module") ||
                             elf_file_section_named(module->holder, ".rodata"));
}

/* Go 1.26 leaves the start of the code out of the header, and a relocation may hide it earlier. */
static bool place(struct go_table *table, const struct go_module *module)
{
    enum { TEXT = 22 }; /* a word of moduledata */

    if (table->version < GO_1_18)
        return true;
    table->text = module->words[TEXT] ?: table->text ?: module->text_symbol;
    if (!table->text && !starts_at_text(table, module))
        return false;
    find_function_data(table, module);
    return true;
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

    uint64_t offset = number_at(data, INLINED_CALL_DATA, sizeof(uint32_t));

    function->has_inlined_calls = function->call_values && offset != UINT32_MAX;
    function->inlined_calls = bytes_from(table->function_data, offset);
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
    uint32_t call_offset = 0, line = 0;
    uint32_t name =
        number < 0 ? 0 : read_call(table, function, (uint32_t)number, &call_offset, &line);

    if (!name)
        return false;
    frame->name = bytes_string_at(table->names, name);
    frame->declared_in = frame->file;
    frame->declared_line = line;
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
