#include "report/export/names.h"

#include "format/support/text.h"
#include "report/select/stack.h"

void name_put_folded(struct buffer *out, const char *name)
{
    size_t start = out->size;

    text_put_printable(out, name);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == ';')
            out->data[i] = ':';
}

uint32_t name_intern_printable(struct interner *strings, const char *text)
{
    struct buffer printable = {0};

    text_put_printable(&printable, text);

    uint32_t id = interner_add(strings, string_bytes(buffer_string(&printable)));

    buffer_free(&printable);
    return id;
}

const char *thread_name(const struct profile *profile, uint32_t thread)
{
    const char *name = profile->threads.items[thread].name;

    if (!*name)
        name = thread_process(profile, thread)->name;
    return *name ? name : "[unnamed]";
}

const char *profile_title(const struct profile *profile)
{
    const char *target =
        profile->recordings.count > 1 ? profile->recordings.items[1].header.target : "";

    return *target ? target : "profile";
}

bool profile_has_several_hosts(const struct profile *profile)
{
    const struct profile_recording *recordings = profile->recordings.items;

    for (size_t i = 2; i < profile->recordings.count; i++)
        if (!same_string(recordings[i].header.host, recordings[1].header.host))
            return true;
    return false;
}
