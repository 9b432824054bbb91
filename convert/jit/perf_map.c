/* A perf map has a line for each function: its address and size in hexadecimal, and its name. */
#include <ctype.h>

#include "convert/jit/source.h"
#include "format/support/cursor.h"

static int next_byte(const struct cursor *line)
{
    return cursor_left(line) ? line->data[line->offset] : 0;
}

static bool skip_blanks(struct cursor *line)
{
    size_t start = line->offset;

    while (isblank(next_byte(line)))
        cursor_skip(line, 1);
    return line->offset > start;
}

static void skip_prefix(struct cursor *line, const char *prefix)
{
    size_t length = strlen(prefix);

    if (cursor_left(line) >= length && !memcmp(line->data + line->offset, prefix, length))
        cursor_skip(line, length);
}

/* With the blanks after it. */
static uint64_t read_hexadecimal(struct cursor *line)
{
    uint64_t value = 0;

    skip_prefix(line, "0x");
    skip_prefix(line, "0X");

    size_t start = line->offset;

    while (isxdigit(next_byte(line)) && value >> 60 == 0) {
        unsigned digit = cursor_u8(line);

        value = value << 4 | (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    if (line->offset == start || !skip_blanks(line))
        line->failed = true;
    return value;
}

static void read_line(struct jit_source *source, struct bytes text)
{
    struct jit_code code = {0};

    while (text.size && isspace(text.data[text.size - 1]))
        text.size--;

    struct cursor line = cursor_over(text);

    skip_prefix(&line, "\xef\xbb\xbf");
    skip_blanks(&line);
    if (!cursor_left(&line))
        return;
    code.start = read_hexadecimal(&line);
    code.size = read_hexadecimal(&line);
    code.name = cursor_bytes(&line, cursor_left(&line));
    jit_source_claim(source, &code);
    if (!code.name.size || memchr(code.name.data, 0, code.name.size) ||
        code.start + code.size < code.start)
        source->bad_count++;
    else if (code.size)
        array_push(&source->placements, jit_placement_at(0, code));
}

void perf_map_read(struct jit_source *source, const extent_list *extents)
{
    array_each (extent, extents) {
        struct cursor rest = cursor_over(*extent);

        while (cursor_left(&rest)) {
            const uint8_t *start = rest.data + rest.offset;
            const uint8_t *newline = memchr(start, '\n', cursor_left(&rest));
            bool after_hole = extent != extents->items && rest.offset == 0;
            struct bytes line =
                cursor_bytes(&rest, newline ? (size_t)(newline - start) + 1 : cursor_left(&rest));

            /* Part of a line may look whole, and give a wrong address or a wrong name. */
            if (!newline || after_hole)
                source->bad_count++;
            else
                read_line(source, line);
        }
    }
}
