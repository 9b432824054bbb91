#include "convert/jit/line_table.h"

#include <ctype.h>

#include "format/support/cursor.h"
#include "format/support/hash.h"

/* perf puts each function this far into an ELF file, so V8 and LLVM add it to every line. */
enum { PERF_TEXT_OFFSET = 0x40 };

/* What free() overwrites at the start of a block. */
enum { FREED_BYTES = 16 };

struct table_reader {
    struct cursor body;
    const struct jit_code *code;
    uint64_t entries_left;
    jit_line_array lines;
};

static void add_line(struct table_reader *reader, uint64_t address, struct jit_line line)
{
    uint64_t offset = address - reader->code->start;

    line.offset = (uint32_t)offset;
    line.line = line.line <= INT32_MAX ? line.line : 0;
    line.order = (uint32_t)reader->lines.count;
    if (offset <= UINT32_MAX)
        array_push(&reader->lines, line);
}

static bool is_at_entry(const struct table_reader *reader)
{
    struct cursor ahead = reader->body;

    return cursor_u64(&ahead) - reader->code->start <= reader->code->size + PERF_TEXT_OFFSET;
}

/* The path in "JS:*name PATH:LINE:COLUMN", if it is what `garbled` was. */
static struct bytes script_for(struct bytes name, struct bytes garbled)
{
    for (int colons = 0; colons < 2 && name.size;)
        colons += name.data[--name.size] == ':';
    if (name.size <= garbled.size || name.data[name.size - garbled.size - 1] != ' ')
        return (struct bytes){0};

    struct bytes path = {name.data + name.size - garbled.size, garbled.size};
    size_t lost = MIN(FREED_BYTES, path.size);

    return memcmp(path.data + lost, garbled.data + lost, path.size - lost) ? (struct bytes){0}
                                                                           : path;
}

/*
 * Node.js 20 writes the paths of most scripts from memory that it has freed. The length is right,
 * but the first bytes are anything, zeros included.
 */
static struct bytes read_v8_path(struct table_reader *reader)
{
    struct cursor *body = &reader->body;
    size_t start = body->offset;

    do
        cursor_string(body);
    while (cursor_left(body) && !(reader->entries_left && is_at_entry(reader)));

    struct bytes path = {body->data + start, body->failed ? 0 : body->offset - start - 1};

    while (!reader->entries_left && path.size && !path.data[path.size - 1])
        path.size--; /* the record's padding */
    for (size_t i = 0; i < path.size; i++)
        if (iscntrl(path.data[i]))
            return script_for(reader->code->name, path);
    return path;
}

static void read_line(struct table_reader *reader, uint64_t address)
{
    struct jit_line line = {.line = cursor_u32(&reader->body)};

    cursor_u32(&reader->body); /* discriminator */
    line.file = jit_code_name_starts_with(reader->code, "JS:")
                    ? read_v8_path(reader)
                    : string_bytes(cursor_string(&reader->body));
    if (bytes_equal(line.file, string_bytes("\xff"))) /* which stands for the one before */
        line.file = reader->lines.count ? array_last(&reader->lines)->file : (struct bytes){0};
    add_line(reader, address, line);
}

static void read_inline_chain(struct table_reader *reader, uint64_t address)
{
    struct cursor *body = &reader->body;
    uint32_t depth = cursor_u32(body);

    if (!depth)
        add_line(reader, address, (struct jit_line){.method = ""});
    while (depth-- && !body->failed) {
        struct jit_line line = {.line = cursor_u32(body)};

        line.method = cursor_string(body);
        line.file = string_bytes(cursor_string(body));
        add_line(reader, address, line);
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;

    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->order, b->order);
}

bool line_table_read(struct jit_source *source, struct line_record record, struct jit_code *code)
{
    struct table_reader reader = {cursor_over(record.body), code};

    cursor_u64(&reader.body); /* the code's address */
    reader.entries_left = cursor_u64(&reader.body);
    while (reader.entries_left-- && !reader.body.failed) {
        uint64_t address = cursor_u64(&reader.body);

        if (record.has_inline_chains)
            read_inline_chain(&reader, address);
        else
            read_line(&reader, address);
    }
    if (reader.body.failed || !reader.lines.count) {
        array_free(&reader.lines);
        return !reader.body.failed;
    }
    array_sort(&reader.lines, compare_lines);
    array_push(&source->line_tables, reader.lines);
    code->lines = reader.lines.items;
    code->line_count = (uint32_t)reader.lines.count;
    return true;
}

void line_tables_finish(struct jit_source *source)
{
    array_each (table, &source->line_tables)
        if (table->items[0].offset < PERF_TEXT_OFFSET || table->items[0].method)
            return;
    array_each (table, &source->line_tables)
        array_each (line, table)
            line->offset -= PERF_TEXT_OFFSET;
}
