#include "format/support/text.h"

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

size_t utf8_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    uint32_t value = bytes[0];

    *code_point = value;
    if (value < 0x80)
        return 1;
    if (value < 0xc0 || value >= 0xf8)
        return 0;

    size_t length = 2 + (size_t)(value >= 0xe0) + (size_t)(value >= 0xf0);

    value &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

static bool moves_the_cursor(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static void put_escaped(struct buffer *out, const char *text, bool escape_controls)
{
    while (*text) {
        uint32_t c;
        size_t length = utf8_decode(text, &c);

        if (length && !(escape_controls && moves_the_cursor(c)))
            buffer_put(out, text, length);
        else if (c == '\n' || c == '\t')
            buffer_put_string(out, c == '\n' ? "\\n" : "\\t");
        else
            buffer_printf(out, length > 1 ? "\\u%04x" : "\\x%02x", c);
        text += length ? length : 1;
    }
}

void text_put_utf8(struct buffer *out, const char *text)
{
    put_escaped(out, text, false);
}

void text_put_printable(struct buffer *out, const char *text)
{
    put_escaped(out, text, true);
}

void text_put_shell_word(struct buffer *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";

    if (*text && !text[strspn(text, plain)]) {
        buffer_put_string(out, text);
        return;
    }
    buffer_put_u8(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buffer_put_string(out, "'\\''");
        else
            buffer_put_u8(out, (uint8_t)*text);
    }
    buffer_put_u8(out, '\'');
}

char *text_shell_word(const char *text)
{
    struct buffer word = {0};

    text_put_shell_word(&word, text);
    return buffer_take_string(&word);
}

size_t text_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    size_t *row = memory_zeroed(length + 1, sizeof *row);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (*a != b[j - 1]);
            size_t add_or_remove = MIN(row[j], row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = MIN(replace, add_or_remove);
        }
    }

    size_t distance = row[length];

    free(row);
    return distance;
}
