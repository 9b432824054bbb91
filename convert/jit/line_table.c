#include "convert/jit/line_table.h"

#include "format/support/cursor.h"
#include "format/support/hash.h"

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

static void read_line(struct table_reader *reader, uint64_t address)
{
    const struct runtime *runtime = reader->code->runtime;
    struct jit_line line = {.line = cursor_u32(&reader->body)};

    cursor_u32(&reader->body); /* discriminator */
    line.file = runtime && runtime->read_line_path
                    ? runtime->read_line_path(&reader->body, reader->code, !reader->entries_left)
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
