#include "convert/runtime/python/python_code.h"

#include "convert/runtime/script.h"
#include "format/interpreted/python_code.h"
#include "format/interpreted/words.h"
#include "format/support/cursor.h"

enum { NO_LINE = 0 };

static void put_character(struct buffer *out, uint32_t character)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

    /* That is how Python keeps a byte of a path that is no UTF-8. */
    if (character >= 0xdc80 && character <= 0xdcff) {
        buffer_put_u8(out, (uint8_t)character);
        return;
    }
    buffer_put_u8(out, (uint8_t)(leads[more] | character >> 6 * more));
    while (more--)
        buffer_put_u8(out, (uint8_t)(0x80 | (character >> 6 * more & 0x3f)));
}

static const char *keep_as_utf8(struct interner *texts, struct bytes text, size_t width)
{
    struct buffer out = {0};

    for (size_t i = 0; i + width <= text.size; i += width) {
        uint32_t character = 0;

        memcpy(&character, text.data + i, width);
        put_character(&out, character);
    }

    const char *kept = interner_string(texts, buffer_string(&out));

    buffer_free(&out);
    return kept;
}

/* To 3.9: pairs of how far the offset and the line move. */
static int64_t line_in_lnotab(struct bytes table, bool is_cut, int64_t line, uint64_t offset)
{
    uint64_t start = 0;

    for (size_t i = 0; i + 1 < table.size; i += 2) {
        start += table.data[i];
        if (start > offset)
            return line;
        line += (int8_t)table.data[i + 1];
    }
    return is_cut ? NO_LINE : line;
}

/* 3.10: pairs of a range's length, and how far the line moves before it. */
static int64_t line_in_ranges(struct bytes table, int64_t line, uint64_t offset)
{
    uint64_t end = 0;

    for (size_t i = 0; i + 1 < table.size; i += 2) {
        bool has_line = table.data[i + 1] != 0x80;

        end += table.data[i];
        line += has_line ? (int8_t)table.data[i + 1] : 0;
        if (end > offset)
            return has_line ? line : NO_LINE;
    }
    return NO_LINE;
}

/* Six bits a byte, the lowest first. The lowest of the result is its sign. */
static int64_t read_signed(struct cursor *cursor)
{
    uint64_t value = 0;
    uint8_t byte = 0x40;

    for (unsigned shift = 0; byte & 0x40 && shift < 36; shift += 6) {
        byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: only the first byte of an entry has its top bit set. It holds a form and a length. */
static int64_t line_in_locations(struct bytes table, int64_t line, uint64_t offset)
{
    enum { ONE_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15 };
    uint64_t end = 0;

    for (struct cursor cursor = cursor_over(table); cursor_left(&cursor);) {
        uint8_t first = cursor_u8(&cursor);
        int form = first >> 3 & 15;

        if (!(first & 0x80))
            continue;
        if (form >= ONE_LINE && form != NO_LOCATION)
            line += form < NO_COLUMNS ? form - ONE_LINE : read_signed(&cursor);
        end += 2 * (uint64_t)((first & 7) + 1);
        if (end > offset)
            return form == NO_LOCATION || cursor.failed ? NO_LINE : line;
    }
    return NO_LINE;
}

static int64_t line_at(const struct python_code *code, struct bytes table, uint32_t place)
{
    uint64_t offset = 2 * ((uint64_t)place - 1);

    if (!place)
        return code->first_line;
    if (place == FRAME_PLACE_UNKNOWN)
        return NO_LINE;
    if (code->minor_version < 10)
        return line_in_lnotab(table, code->table_is_cut, code->first_line, offset);
    return code->minor_version == 10 ? line_in_ranges(table, code->first_line, offset)
                                     : line_in_locations(table, code->first_line, offset);
}

static bool is_width(uint8_t width)
{
    return width == 1 || width == 2 || width == 4;
}

bool python_code_describe(struct bytes description, uint32_t place, struct interner *texts,
                          struct source_frame *frame)
{
    struct cursor cursor = cursor_over(description);
    struct bytes start = cursor_bytes(&cursor, sizeof(struct python_code));
    struct python_code code;

    if (!start.data)
        return false;
    memcpy(&code, start.data, sizeof code);

    struct bytes name = cursor_bytes(&cursor, code.name_bytes);
    struct bytes path = cursor_bytes(&cursor, code.path_bytes);
    struct bytes table = cursor_bytes(&cursor, code.table_bytes);

    if (cursor.failed || !is_width(code.name_width) || !is_width(code.path_width))
        return false;

    int64_t line = line_at(&code, table, place);

    frame->name = keep_as_utf8(texts, name, code.name_width);
    script_declare(frame, string_bytes(keep_as_utf8(texts, path, code.path_width)), code.first_line,
                   texts);
    frame->file = frame->declared_in;
    frame->line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : NO_LINE;
    if (!*frame->name)
        frame->name = "[unnamed]";
    return true;
}
