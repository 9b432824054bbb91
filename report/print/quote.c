#include "report/print/quote.h"

#include "format/support/text.h"

void csv_put_text(struct buffer *out, const char *text)
{
    struct buffer field = {0};
    char first = text[strspn(text, " ")];

    if (first && strchr("=+-@", first))
        buffer_put_u8(&field, '\'');
    text_put_printable(&field, text);

    const char *plain = buffer_string(&field);

    /* Some spreadsheets split at semicolons. */
    if (strpbrk(plain, "\",;")) {
        buffer_put_u8(out, '"');
        for (; *plain; plain++) {
            if (*plain == '"')
                buffer_put_u8(out, '"');
            buffer_put_u8(out, (uint8_t)*plain);
        }
        buffer_put_u8(out, '"');
    } else {
        buffer_put_string(out, plain);
    }
    buffer_free(&field);
}

json_t *json_text(const char *text)
{
    struct buffer valid = {0};

    text_put_utf8(&valid, text);

    json_t *string = allocated(json_string_nocheck(buffer_string(&valid)));

    buffer_free(&valid);
    return string;
}
