#include "report/writer/page/packing.h"

#include "report/writer/deflater.h"

static json_t *base64(struct bytes bytes)
{
    static const uint8_t digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct buffer text = {0};

    for (size_t i = 0; i < bytes.size; i += 3) {
        size_t count = MIN(bytes.size - i, 3);
        uint32_t group = 0;

        for (size_t j = 0; j < count; j++)
            group |= (uint32_t)bytes.data[i + j] << (16 - 8 * j);
        for (size_t j = 0; j < 4; j++)
            buffer_put_u8(&text, j <= count ? digits[group >> (18 - 6 * j) & 63] : '=');
    }

    json_t *string = json_string_nocheck(buffer_string(&text));

    buffer_free(&text);
    return string;
}

static void append(void *buffer, struct bytes bytes)
{
    buffer_put(buffer, bytes.data, bytes.size);
}

json_t *page_pack(struct bytes bytes)
{
    struct buffer packed = {0};
    struct deflater *gzip = deflater_open(append, &packed);

    deflater_put(gzip, bytes);
    deflater_close(gzip);

    json_t *text = base64(buffer_bytes(&packed));

    buffer_free(&packed);
    return allocated(text);
}
