#include "report/view/shorten.h"

#include "format/support/text.h"
#include "report/aggregate/cpp_name.h"

/* How deep the brackets of each kind may be nested before their content is left out. */
struct detail {
    size_t template_depth, parameter_depth;
};

static void put_collapsed(struct buffer *out, const char *name, struct detail detail,
                          const char *ellipsis)
{
    size_t depth = 0;

    for (const char *at = name; *at;) {
        size_t length = literal_length(at);

        if (length) {
            buffer_put(out, at, length);
            at += length;
            continue;
        }

        /* Rust's <Type as Trait>::method and Go's (*Type).method are the name itself. */
        bool is_scope = at == name || at[-1] == '.' || (*at == '<' && strchr("<( &", at[-1]));
        char c = *at++;

        buffer_put_u8(out, (uint8_t)c);
        if (strchr(">)", c) && depth) {
            depth--;
        } else if (strchr("<(", c) && !is_scope &&
                   depth++ >= (c == '<' ? detail.template_depth : detail.parameter_depth)) {
            at = closing_bracket(at);
            buffer_put_string(out, ellipsis);
        }
    }
}

static void collapse_symbol(struct buffer *text, size_t width, const char *ellipsis)
{
    static const struct detail steps[] = {{SIZE_MAX, SIZE_MAX}, {2, 2}, {1, 1}, {1, 0}, {0, 0}};
    struct buffer name = {0};

    put_simplified_name(&name, buffer_string(text));
    for (size_t i = 0; i < COUNT_OF(steps) && display_width(buffer_string(text)) > width; i++) {
        text->size = 0;
        put_collapsed(text, buffer_string(&name), steps[i], ellipsis);
    }
    buffer_free(&name);
}

/* Keeps `head` columns of the start, and as much of the end as then fits. */
static void cut(struct buffer *text, size_t head, size_t tail, const char *ellipsis)
{
    char *whole = buffer_take_string(text);

    buffer_put(text, whole, display_head_bytes(whole, head));
    buffer_printf(text, "%s%s", ellipsis, display_tail(whole, tail));
    free(whole);
}

void shorten(struct buffer *text, enum cell_type type, size_t width,
             const struct terminal *terminal)
{
    const char *ellipsis = terminal->unicode ? "\u2026" : "..";

    if (type == CELL_SYMBOL && display_width(buffer_string(text)) > width)
        collapse_symbol(text, width, ellipsis);

    const char *whole = buffer_string(text);
    size_t room = width - MIN(width, display_width(ellipsis));

    if (display_width(whole) <= width)
        return;
    if (type == CELL_LINE || type == CELL_LIST)
        cut(text, room, 0, ellipsis);
    else if (type == CELL_PATH || (type == CELL_SYMBOL && strstr(whole, "::")))
        cut(text, 0, room, ellipsis);
    else
        cut(text, room - room / 2, room / 2, ellipsis);
}
