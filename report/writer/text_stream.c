#include "report/writer/text_stream.h"

static ssize_t append(void *text, const char *data, size_t size)
{
    buffer_put(text, data, size);
    return (ssize_t)size;
}

/* open_memstream() would lose text silently if memory ran out. */
FILE *text_stream_open(struct buffer *text)
{
    FILE *stream = allocated(fopencookie(text, "w", (cookie_io_functions_t){.write = append}));

    setvbuf(stream, NULL, _IONBF, 0);
    return stream;
}
