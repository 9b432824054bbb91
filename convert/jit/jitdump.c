#include "format/jitdump.h"
#include "convert/jit/line_table.h"
#include "convert/jit/method_table.h"
#include "format/support/cursor.h"
#include "format/support/hash.h"

enum {
    JITDUMP_MAGIC = 0x4a695444,
    FILE_HEADER_BYTES = 40,
    RECORD_HEADER_BYTES = 16,
    FLAG_TSC = 1,
};

struct reader {
    struct jit_source *source;
    uint32_t pid;
    ARRAY(struct line_record) line_records;
    /* By address, from 1: the latest placement, and the line record for the next. */
    struct id_map placements, awaiting_load;
    struct bytes unwind_data;
    uint64_t unwind_header_size;
    struct method_table methods;
    struct bytes scopes; /* for the next load, if that has the record's address */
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

static struct bytes body_of(const struct record *record)
{
    return (struct bytes){record->body.data, record->body.size};
}

static void place(struct reader *reader, uint64_t stamp, struct jit_code code)
{
    array_push(&reader->source->placements, jit_placement_at(stamp, code));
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

static void attach_scopes(struct reader *reader, struct jit_code *code)
{
    struct cursor scopes = cursor_over(reader->scopes);

    if (reader->scopes.size && cursor_u64(&scopes) == code->start &&
        !method_table_read_scopes(&reader->methods, reader->source, reader->scopes, code))
        reader->source->bad_count++;
    reader->scopes = (struct bytes){0};
}

static bool read_load(struct reader *reader, struct record *record)
{
    struct cursor start = record->body;
    struct jit_code code;

    if (!parse_load(&record->body, &code))
        return false;

    uint32_t lines = id_map_get(&reader->awaiting_load, code.start, 0);

    jit_source_claim(reader->source, &code);
    if (lines && !line_table_read(reader->source, reader->line_records.items[lines - 1], &code))
        reader->source->bad_count++;
    id_map_remove(&reader->awaiting_load, code.start, 0);
    attach_unwind_data(reader, &code);
    attach_scopes(reader, &code);
    if (!code.size)
        return true;
    place(reader, record->stamp, code);
    array_last(&reader->source->placements)->is_by_heir = cursor_u32(&start) != reader->pid;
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
        array_push(&reader->source->placements, jit_placement_at(record->stamp, code));
        array_last(&reader->source->placements)->vacates = true;
        id_map_remove(&reader->placements, from, 0);
        code.eh_frame_address += to - from;
        code.start = to;
        code.size = MIN(code.size, UINT64_MAX - to);
    }
    place(reader, record->stamp, code);
    return true;
}

static bool read_unused(struct reader *reader, struct record *record)
{
    struct jit_code code = {.start = cursor_u64(&record->body)};

    code.size = cursor_u64(&record->body);
    if (record->body.failed || code.start + code.size <= code.start)
        return false;
    array_push(&reader->source->placements, jit_placement_at(record->stamp, code));
    array_last(&reader->source->placements)->vacates = true;
    array_last(&reader->source->placements)->is_punctual = true;
    return true;
}

static bool keep_line_record(struct reader *reader, struct record *record)
{
    struct line_record lines = {body_of(record), record->kind == JITDUMP_INLINES};
    uint64_t address = cursor_u64(&record->body);

    /* Inline chains say all that plain lines do, so they win in either order. */
    if (lines.has_inline_chains || !id_map_get(&reader->awaiting_load, address, 0)) {
        array_push(&reader->line_records, lines);
        id_map_set(&reader->awaiting_load, address, 0, (uint32_t)reader->line_records.count);
    }
    return !record->body.failed;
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
    case JITDUMP_LOAD:
        return read_load(reader, record);
    case JITDUMP_MOVE:
        return read_move(reader, record);
    case JITDUMP_LINES:
    case JITDUMP_INLINES:
        return keep_line_record(reader, record);
    case JITDUMP_UNWIND:
        return read_unwind(reader, &record->body);
    case JITDUMP_METHODS:
        return method_table_read_methods(&reader->methods, reader->source, body_of(record),
                                         record->stamp);
    case JITDUMP_UNUSED:
        return read_unused(reader, record);
    case JITDUMP_SCOPES:
        reader->scopes = body_of(record);
        return true;
    default:
        return true;
    }
}

/* Records have no mark, but a load of this process whose two addresses agree is hard to mistake. */
static bool is_at_load(const struct reader *reader, struct cursor file)
{
    struct record record;

    if (!next_record(&file, &record) || record.kind != JITDUMP_LOAD ||
        cursor_u32(&record.body) != reader->pid)
        return false;
    cursor_u32(&record.body);

    uint64_t vma = cursor_u64(&record.body);

    return vma && vma == cursor_u64(&record.body);
}

static void skip_to_load(const struct reader *reader, struct cursor *file)
{
    while (cursor_left(file) && !is_at_load(reader, *file))
        cursor_skip(file, 1);
}

/* What awaited a load that was lost must not be given to another. */
static void forget_what_awaits_a_load(struct reader *reader)
{
    id_map_free(&reader->awaiting_load);
    reader->unwind_data = reader->scopes = (struct bytes){0};
    reader->unwind_header_size = 0;
}

/*
 * Runtimes write through a buffer, so the file of one that still runs ends within a record. If that
 * is a load, its name is often there already, and it is for the newest and so the hottest code.
 */
static void read_unfinished_record(struct reader *reader, struct cursor file)
{
    struct record record = {cursor_u32(&file)};

    cursor_u32(&file); /* size */
    record.stamp = cursor_u64(&file);
    record.body = file;
    if (record.kind == JITDUMP_LOAD)
        read_load(reader, &record);
}

static bool has_impossible_size(struct cursor file)
{
    cursor_u32(&file); /* kind */
    return cursor_u32(&file) < RECORD_HEADER_BYTES && !file.failed;
}

static void read_records(struct reader *reader, struct cursor file, bool is_still_written)
{
    while (cursor_left(&file)) {
        struct cursor start = file;
        struct record record;

        if (next_record(&file, &record)) {
            reader->source->bad_count += !read_record(reader, &record);
            continue;
        }
        file = start;
        skip_to_load(reader, &file);
        if (is_still_written && !cursor_left(&file) && !has_impossible_size(start))
            read_unfinished_record(reader, start);
        else
            reader->source->bad_count++;
        forget_what_awaits_a_load(reader);
    }
}

static bool read_header(struct reader *reader, struct cursor *file, struct error *err)
{
    uint32_t magic = cursor_u32(file), version = cursor_u32(file), size = cursor_u32(file);

    reader->source->machine = cursor_u32(file);
    cursor_u32(file); /* padding */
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

bool jitdump_read(struct jit_source *source, const extent_list *extents, struct error *err)
{
    struct reader reader = {.source = source};

    array_each (extent, extents) {
        struct cursor file = cursor_over(*extent);

        if (extent != extents->items) {
            skip_to_load(&reader, &file);
            forget_what_awaits_a_load(&reader);
        } else if (!read_header(&reader, &file, err)) {
            return false;
        }
        read_records(&reader, file, source->is_whole && extent == array_last(extents));
    }
    line_tables_finish(source);
    id_map_free(&reader.placements);
    id_map_free(&reader.awaiting_load);
    array_free(&reader.line_records);
    method_table_free(&reader.methods);
    return true;
}
