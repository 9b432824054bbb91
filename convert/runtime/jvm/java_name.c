#include "convert/runtime/jvm/java_name.h"

#include "format/support/text.h"

/* A lambda's class ends in an address, "/0x00007f3a5c001000", which differs from run to run. */
static void put_dotted(struct buffer *out, const char *text, const char *end)
{
    while (text < end) {
        if (starts_with(text, "/0x") || starts_with(text, ".0x")) {
            text += 3 + strspn(text + 3, "0123456789abcdef");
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
        buffer_put_string(out, name);
    }
}
