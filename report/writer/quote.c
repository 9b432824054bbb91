#include "report/writer/quote.h"

#include <math.h>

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

json_t *json_count(uint64_t count)
{
    return allocated(json_integer((json_int_t)MIN(count, INT64_MAX)));
}

json_t *json_rounded(double real)
{
    return isfinite(real) ? allocated(json_real(round(real * 1e6) / 1e6)) : json_null();
}

json_t *json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) != 0)
        out_of_memory();
    return value;
}

json_t *json_push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) != 0)
        out_of_memory();
    return value;
}
