#include "report/writer/json_stream.h"

static char *dump(json_t *value)
{
    char *text = allocated(json_dumps(allocated(value), JSON_STREAM_FLAGS));

    json_decref(value);
    return text;
}

void json_stream_value(FILE *out, json_t *value)
{
    char *text = dump(value);

    fputs(text, out);
    free(text);
}

void json_stream_open(FILE *out, json_t *object)
{
    char *text = dump(object);

    fwrite(text, 1, strlen(text) - 1, out);
    free(text);
}

void json_buffer_value(struct buffer *out, json_t *value)
{
    char *text = dump(value);

    buffer_put_string(out, text);
    free(text);
}
