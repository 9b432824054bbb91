#include "convert/runtime/jvm/java_name.h"

#include "format/support/text.h"

/* There is a pair for each signature, which follows this name. */
#define ADAPTERS "I2C/C2I adapters"

/*
 * A lambda's class ends in an address, "/0x00007f3a5c001000", or in JDK 8 in a decimal number. That
 * differs from run to run. No other part of a name starts with a digit.
 */
static void put_dotted(struct buffer *out, const char *text, const char *end)
{
    while (text < end) {
        if ((*text == '/' || *text == '.') && text[1] >= '0' && text[1] <= '9') {
            text += 1 + strspn(text + 1, "0123456789abcdefx");
        } else {
            buffer_put_u8(out, *text == '/' ? '.' : (uint8_t)*text);
            text++;
        }
    }
}

void java_name_put(struct buffer *out, const char *name)
{
    const char *class_end = name[0] == 'L' ? strchr(name, ';') : NULL;
    const char *parameters = name + strcspn(name, "(");
    const char *space = memchr(name, ' ', (size_t)(parameters - name));
    const char *method = space ? space + 1 : name;
    size_t method_length = (size_t)(parameters - method);

    if (class_end && class_end < parameters) {
        put_dotted(out, name + 1, class_end);
        buffer_put_u8(out, '.');
        put_dotted(out, class_end + 1 + strspn(class_end + 1, ":."), parameters);
    } else if (memchr(method, '.', method_length) && (!space || ends_with(name, ")"))) {
        put_dotted(out, method, parameters);
    } else {
        buffer_put_string(out, starts_with(name, ADAPTERS) ? ADAPTERS : name);
    }
}

/* Appends the type that starts at `descriptor`, and returns its end. */
static const char *put_described_type(struct buffer *out, const char *descriptor, const char *end)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const types[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    size_t dimensions = strspn(descriptor, "[");
    const char *type = descriptor + dimensions, *letter = strchr(letters, *type);
    const char *last = letter ? type : memchr(type, ';', (size_t)(end - type)) ?: end;

    if (letter)
        buffer_put_string(out, types[letter - letters]);
    else
        put_dotted(out, type + 1, last);
    while (dimensions--)
        buffer_put_string(out, "[]");
    return last + 1;
}

void java_name_put_parameters(struct buffer *out, const char *name)
{
    const char *start = strchr(name, '('), *end = start ? strchr(start, ')') : NULL;

    if (!end || starts_with(name, ADAPTERS))
        return;
    buffer_put_u8(out, '(');
    /* A descriptor has its return type after them. */
    if (!end[1])
        put_dotted(out, start + 1, end);
    for (const char *at = start + 1; end[1] && at < end;) {
        buffer_put_string(out, at > start + 1 ? ", " : "");
        at = put_described_type(out, at, end);
    }
    buffer_put_u8(out, ')');
}
