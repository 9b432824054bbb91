/* The jitdump format is specified in Linux's tools/perf/Documentation/jitdump-specification.txt. */
#include "convert/jit/source.h"
#include "format/support/cursor.h"
#include "format/support/hash.h"
#include "format/support/text.h"

enum {
    JITDUMP_MAGIC = 0x4a695444,
    FILE_HEADER_BYTES = 40,
    RECORD_HEADER_BYTES = 16,
    FLAG_TSC = 1,
    /* perf puts each function this far into an ELF file, so V8 and LLVM add it to every line. */
    PERF_TEXT_OFFSET = 0x40,
};

enum record_kind {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_LINES,
    RECORD_CLOSE,
    RECORD_UNWIND,
    RECORD_INLINES = 0x52540001, /* Ringtape's own: see doc/jit.md */
};

struct reader {
    struct jit_source *source;
    uint32_t pid;
    /* Numbers from 1: the latest placement at an address, and the lines that await one. */
    struct id_map placements, line_tables;
    struct bytes unwind_data;
    uint64_t unwind_header_size;
};

struct record {
    uint32_t kind;
    uint64_t stamp;
    struct cursor body;
};

static bool next_record(struct cursor *file, struct record *record)
{
    record->kind = cursor_u32(file);

    uint64_t size = cursor_u32(file);

    record->stamp = cursor_u64(file);
    record->body = cursor_over(cursor_bytes(file, size - RECORD_HEADER_BYTES));
    return !file->failed;
}

static void place(struct reader *reader, uint64_t stamp, struct jit_code code)
{
    array_push(&reader->source->placements, (struct jit_placement){stamp, false, code});
    id_map_set(&reader->placements, code.start, 0, (uint32_t)reader->source->placements.count);
}

static void attach_unwind_data(struct reader *reader, struct jit_code *code)
{
    static const uint8_t llvm_header[] = {1, 0x0c, 0xff, 0xff};
    struct cursor data = cursor_over(reader->unwind_data);

    if (bytes_equal(cursor_bytes(&data, 4), (struct bytes){llvm_header, sizeof llvm_header})) {
        /* LLVM's comes first, has the low half of the address, and serves several functions. */
        code->eh_frame_address = (code->start & ~(uint64_t)UINT32_MAX) | cursor_u32(&data);
        cursor_seek(&data, reader->unwind_header_size);
        code->eh_frame = cursor_bytes(&data, cursor_left(&data));
        return;
    }
    /* As perf lays it out: the code, .eh_frame at the next multiple of 8, and the header last. */
    code->eh_frame_address = code->start + (code->size + 7) / 8 * 8;
    code->eh_frame = reader->unwind_data;
    code->eh_frame.size -= reader->unwind_header_size;
    reader->unwind_data = (struct bytes){0};
    reader->unwind_header_size = 0;
}

static bool parse_load(struct cursor *body, struct jit_code *code)
{
    cursor_skip(body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid, vma */
    *code = (struct jit_code){.start = cursor_u64(body)};
    code->size = cursor_u64(body);
    cursor_u64(body); /* index */
    code->name = string_bytes(cursor_string(body));
    /* Some runtimes leave the code out. */
    if (code->size <= cursor_left(body))
        code->code = cursor_bytes(body, code->size);
    return !body->failed && code->start + code->size >= code->start;
}

static bool read_load(struct reader *reader, struct record *record)
{
    struct jit_code code;

    if (!parse_load(&record->body, &code))
        return false;

    uint32_t table = id_map_get(&reader->line_tables, code.start, 0);

    if (table) {
        code.lines = reader->source->line_tables.items[table - 1].items;
        code.line_count = (uint32_t)reader->source->line_tables.items[table - 1].count;
        id_map_remove(&reader->line_tables, code.start, 0);
    }
    attach_unwind_data(reader, &code);
    if (code.size)
        place(reader, record->stamp, code);
    return true;
}

static bool read_move(struct reader *reader, struct record *record)
{
    struct cursor *body = &record->body;

    cursor_skip(body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid, vma */

    uint64_t from = cursor_u64(body), to = cursor_u64(body), size = cursor_u64(body);
    uint32_t number = id_map_get(&reader->placements, from, 0);

    if (body->failed || to + size < to)
        return false;

    /* Code of unknown origin still hides what lay at its new place. */
    struct jit_code code = {.start = to, .size = size};

    if (number) {
        code = reader->source->placements.items[number - 1].code;
        array_push(&reader->source->placements, (struct jit_placement){record->stamp, true, code});
        id_map_remove(&reader->placements, from, 0);
        code.eh_frame_address += to - from;
        code.start = to;
        code.size = MIN(code.size, UINT64_MAX - to);
    }
    place(reader, record->stamp, code);
    return true;
}

static void add_line(jit_line_array *lines, uint64_t offset, struct jit_line line)
{
    line.offset = (uint32_t)offset;
    line.line = line.line <= INT32_MAX ? line.line : 0;
    if (offset <= UINT32_MAX)
        array_push(lines, line);
}

static void read_line(struct cursor *body, uint64_t offset, jit_line_array *lines)
{
    struct jit_line line = {.line = cursor_u32(body)};

    cursor_u32(body); /* discriminator */
    line.file = cursor_string(body);
    if (same_string(line.file, "\xff")) /* which stands for the one before */
        line.file = lines->count ? array_last(lines)->file : "";
    add_line(lines, offset, line);
}

static void read_inline_chain(struct cursor *body, uint64_t offset, jit_line_array *lines)
{
    uint32_t depth = cursor_u32(body);

    if (!depth)
        add_line(lines, offset, (struct jit_line){.file = ""});
    while (depth-- && !body->failed) {
        struct jit_line line = {.line = cursor_u32(body)};

        line.method = cursor_string(body);
        line.file = cursor_string(body);
        add_line(lines, offset, line);
    }
}

static bool read_line_table(struct reader *reader, struct record *record)
{
    struct cursor *body = &record->body;
    uint64_t start = cursor_u64(body), count = cursor_u64(body);
    jit_line_array lines = {0};

    while (count-- && !body->failed) {
        uint64_t offset = cursor_u64(body) - start;

        if (record->kind == RECORD_LINES)
            read_line(body, offset, &lines);
        else
            read_inline_chain(body, offset, &lines);
    }
    if (body->failed || !lines.count) {
        array_free(&lines);
        return !body->failed;
    }
    array_push(&reader->source->line_tables, lines);
    /* Inline chains say all that plain lines do, so they win in either order. */
    if (record->kind == RECORD_INLINES || !id_map_get(&reader->line_tables, start, 0))
        id_map_set(&reader->line_tables, start, 0, (uint32_t)reader->source->line_tables.count);
    return true;
}

static bool read_unwind(struct reader *reader, struct cursor *body)
{
    uint64_t size = cursor_u64(body), header_size = cursor_u64(body);

    cursor_u64(body); /* mapped size */

    struct bytes data = cursor_bytes(body, size);

    if (body->failed || header_size > size)
        return false;
    reader->unwind_data = data;
    reader->unwind_header_size = header_size;
    return true;
}

static bool read_record(struct reader *reader, struct record *record)
{
    switch (record->kind) {
    case RECORD_LOAD:
        return read_load(reader, record);
    case RECORD_MOVE:
        return read_move(reader, record);
    case RECORD_LINES:
    case RECORD_INLINES:
        return read_line_table(reader, record);
    case RECORD_UNWIND:
        return read_unwind(reader, &record->body);
    default:
        return true;
    }
}

/* Records have no mark, but a load of this process whose two addresses agree is hard to mistake. */
static bool is_at_load(const struct reader *reader, struct cursor file)
{
    struct record record;

    if (!next_record(&file, &record) || record.kind != RECORD_LOAD ||
        cursor_u32(&record.body) != reader->pid)
        return false;
    cursor_u32(&record.body);

    uint64_t vma = cursor_u64(&record.body);

    return vma && vma == cursor_u64(&record.body);
}

/* Goes on from the next load. What awaited a lost one must not be given to another. */
static void recover(struct reader *reader, struct cursor *file)
{
    while (cursor_left(file) && !is_at_load(reader, *file))
        cursor_skip(file, 1);
    id_map_free(&reader->line_tables);
    reader->unwind_data = (struct bytes){0};
    reader->unwind_header_size = 0;
}

static void read_records(struct reader *reader, struct cursor file)
{
    while (cursor_left(&file)) {
        struct cursor start = file;
        struct record record;

        if (!next_record(&file, &record)) {
            reader->source->bad_count++;
            file = start;
            recover(reader, &file);
        } else if (!read_record(reader, &record)) {
            reader->source->bad_count++;
        }
    }
}

static bool read_header(struct reader *reader, struct cursor *file, struct error *err)
{
    uint32_t magic = cursor_u32(file), version = cursor_u32(file), size = cursor_u32(file);

    cursor_u64(file); /* machine, padding */
    reader->pid = cursor_u32(file);
    cursor_u64(file); /* time */

    uint64_t flags = cursor_u64(file);

    cursor_seek(file, size);
    if (magic != JITDUMP_MAGIC || size < FILE_HEADER_BYTES || file->failed)
        return fail(err, "it does not start with a jitdump's header");
    /* 2 is what the specification says, and 1 is what perf and the runtimes write. */
    if (version != 1 && version != 2)
        return fail(err, "it is a jitdump of version %u, and only 1 and 2 are known", version);
    reader->source->stamps_are_tsc = flags & FLAG_TSC;
    return true;
}

static int compare_lines(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;

    /* Names lie in the file's order, so an inline chain keeps its own. */
    return a->offset != b->offset ? COMPARE(a->offset, b->offset)
                                  : COMPARE((uintptr_t)a->file, (uintptr_t)b->file);
}

static void order_lines(struct jit_source *source)
{
    uint32_t lowest = UINT32_MAX;

    array_each (table, &source->line_tables) {
        size_t sorted = 1;

        while (sorted < table->count &&
               table->items[sorted - 1].offset <= table->items[sorted].offset)
            sorted++;
        if (sorted < table->count)
            array_sort(table, compare_lines);
        /* The agent that writes inline chains adds nothing. */
        lowest = array_last(table)->method ? 0 : MIN(lowest, table->items[0].offset);
    }
    if (lowest < PERF_TEXT_OFFSET)
        return;
    array_each (table, &source->line_tables)
        array_each (line, table)
            line->offset -= PERF_TEXT_OFFSET;
}

bool jitdump_read(struct jit_source *source, const extent_list *extents, struct error *err)
{
    struct reader reader = {.source = source};

    array_each (extent, extents) {
        struct cursor file = cursor_over(*extent);

        if (extent != extents->items)
            recover(&reader, &file);
        else if (!read_header(&reader, &file, err))
            return false;
        read_records(&reader, file);
    }
    order_lines(source);
    id_map_free(&reader.placements);
    id_map_free(&reader.line_tables);
    return true;
}
