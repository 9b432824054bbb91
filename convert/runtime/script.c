#include "convert/runtime/script.h"

void script_declare(struct source_frame *frame, struct bytes path, uint32_t line,
                    struct interner *texts)
{
    size_t start = path.size;

    if (!path.size)
        return;
    for (int slashes = 0; start && (slashes += path.data[start - 1] == '/') < 2;)
        start--;

    char *origin = string_printf("%.*s:%u", (int)(path.size - start), path.data + start, line);

    frame->declared_in.path = interner_text(texts, interner_add(texts, path));
    frame->declared_line = line;
    frame->origin = interner_string(texts, origin);
    free(origin);
}
