#include "report/writer/names.h"

#include "format/support/text.h"
#include "report/source/lookup.h"
#include "report/view/words.h"
#include "report/writer/quote.h"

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

json_t *name_json(const char *text)
{
    struct buffer printable = {0};

    text_put_printable(&printable, text);

    json_t *string = json_text(buffer_string(&printable));

    buffer_free(&printable);
    return string;
}

const char *thread_name(const struct profile *profile, uint32_t thread)
{
    const char *name = profile->threads.items[thread].name;

    if (!*name)
        name = thread_process(profile, thread)->name;
    return *name ? name : "[unnamed]";
}

/* NULL unless the recording was attached to one pid, and saw it. */
static const char *target_process_name(const struct profile *profile,
                                       const struct tape_header *header)
{
    char *end;
    unsigned long pid = strtoul(header->target, &end, 10);
    const char *name = NULL;

    array_each (process, &profile->processes)
        if (header->target_kind == TARGET_PIDS && !*end && process->recording == 1 &&
            process->pid == pid)
            name = process->name;
    return name;
}

char *profile_title(const struct profile *profile)
{
    const struct tape_header *header =
        &profile->recordings.items[profile->recordings.count > 1].header;
    const char *process = target_process_name(profile, header);
    struct buffer title = {0}, printable = {0};

    if (process)
        buffer_printf(&title, "%s, ", process);
    put_target(&title, header);
    text_put_printable(&printable, buffer_string(&title));
    buffer_free(&title);
    return buffer_take_string(&printable);
}

json_t *profile_title_json(const struct profile *profile)
{
    char *title = profile_title(profile);
    json_t *string = json_text(title);

    free(title);
    return string;
}

bool profile_has_several_hosts(const struct profile *profile)
{
    const struct profile_recording *recordings = profile->recordings.items;

    for (size_t i = 2; i < profile->recordings.count; i++)
        if (!same_string(recordings[i].header.host, recordings[1].header.host))
            return true;
    return false;
}
