#include "format/support/buffer.h"

void buffer_put_string(struct buffer *buffer, const char *text)
{
    buffer_put(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *text = string_vprintf(format, args);
    va_end(args);
    buffer_put_string(buffer, text);
    free(text);
}

void buffer_put_hex(struct buffer *buffer, struct bytes bytes)
{
    static const uint8_t digits[] = "0123456789abcdef";

    for (size_t i = 0; i < bytes.size; i++) {
        buffer_put_u8(buffer, digits[bytes.data[i] >> 4]);
        buffer_put_u8(buffer, digits[bytes.data[i] & 15]);
    }
}

char *buffer_string(struct buffer *buffer)
{
    *buffer_room(buffer, 1) = 0;
    return (char *)buffer->data;
}

char *buffer_take_string(struct buffer *buffer)
{
    char *text = buffer_string(buffer);

    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
