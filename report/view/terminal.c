#include "report/view/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "format/support/console.h"
#include "format/support/text.h"
#include "format/support/units.h"

enum { DEFAULT_WIDTH = 80, MIN_WRAP_WIDTH = 16 };

static bool locale_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *locale = or_empty(getenv(variables[i]));

        if (*locale)
            return strcasestr(locale, "UTF-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct terminal terminal_of(FILE *stream)
{
    struct winsize size = {0};
    struct error ignored;
    uint64_t width;

    if (!isatty(fileno(stream)))
        return (struct terminal){0};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    if (!parse_number(or_empty(getenv("COLUMNS")), &width, &ignored) || !width)
        width = size.ws_col ? size.ws_col : DEFAULT_WIDTH;
    return (struct terminal){.width = MIN(width, UINT16_MAX),
                             .height = size.ws_row,
                             .colour = stream_takes_colour(stream),
                             .unicode = locale_is_utf8()};
}

static const char *const style_codes[] = {"\033[0m",  "\033[1m",  "\033[2m",
                                          "\033[31m", "\033[33m", "\033[32m"};

size_t style_code_length(const char *text, enum style *style)
{
    for (size_t i = 0; *text == '\033' && i < COUNT_OF(style_codes); i++) {
        if (starts_with(text, style_codes[i])) {
            *style = (enum style)i;
            return strlen(style_codes[i]);
        }
    }
    return 0;
}

void put_styled(struct buffer *out, const struct terminal *terminal, enum style style,
                const char *text)
{
    if (terminal->colour && style != STYLE_PLAIN && *text)
        buffer_printf(out, "%s%s%s", style_codes[style], text, style_codes[STYLE_PLAIN]);
    else
        buffer_put_string(out, text);
}

void put_spaces(struct buffer *out, size_t count)
{
    memset(buffer_room(out, count), ' ', count);
    out->size += count;
}

/* wcwidth() would need a locale that the host may lack. These are the blocks that matter. */
static size_t character_width(uint32_t c)
{
    static const struct {
        uint32_t first, last, width;
    } blocks[] = {
        {0x300, 0x36f, 0},   {0x1100, 0x115f, 2},   {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},   {0xff00, 0xff60, 2},
        {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };

    for (size_t i = 0; i < COUNT_OF(blocks) && c >= blocks[i].first; i++)
        if (c <= blocks[i].last)
            return blocks[i].width;
    return 1;
}

/* Steps over one character, and gives its width. */
static size_t step(const char **text)
{
    uint32_t c;
    size_t length = utf8_decode(*text, &c);

    *text += MAX(length, 1);
    return character_width(c);
}

size_t plain_head_bytes(const char *text)
{
    size_t count = 0;

    while (text[count] >= ' ' && text[count] <= '~')
        count++;
    return count;
}

size_t display_width(const char *text)
{
    size_t width = plain_head_bytes(text);

    for (text += width; *text;)
        width += step(&text);
    return width;
}

size_t display_head_bytes(const char *text, size_t width)
{
    const char *fitting = text, *at = text;

    for (size_t used = 0; *at && (used += step(&at)) <= width;)
        fitting = at;
    return (size_t)(fitting - text);
}

const char *display_tail(const char *text, size_t width)
{
    for (size_t left = display_width(text); left > width;)
        left -= step(&text);
    return text;
}

void put_wrapped(struct buffer *out, const struct terminal *terminal, size_t indent,
                 const char *text)
{
    size_t width = MAX(terminal->width, indent + MIN_WRAP_WIDTH) - indent;

    for (size_t length; terminal->width && text[length = display_head_bytes(text, width)];) {
        const char *space = memrchr(text, ' ', length + 1);

        if (space && space > text)
            length = (size_t)(space - text);
        buffer_put(out, text, length);
        buffer_put_u8(out, '\n');
        put_spaces(out, indent);
        text += length + strspn(text + length, " ");
    }
    buffer_put_string(out, text);
}
