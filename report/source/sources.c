#include "report/source/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "format/input_file.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "report/source/conversion.h"

static bool is_recording(enum file_kind kind)
{
    return kind == FILE_TAPE || kind == FILE_PERF_DATA;
}

static bool is_pipe(const char *name)
{
    struct stat status;

    return same_string(name, "-") || (stat(name, &status) == 0 && !S_ISREG(status.st_mode));
}

static void add_source(struct sources *sources, const char *name, int fd)
{
    array_push(&sources->names, string_copy(name));
    array_push(&sources->fds, fd);
}

/* Adds a profile to `ready`, or a recording to `tapes`. A pipe is read only once, which is now. */
static bool sort_file(const char *name, struct sources *ready, string_array *tapes,
                      const struct console *console, struct error *err)
{
    struct input_file file;

    if (!input_file_open(&file, name, true, err))
        return false;
    if (is_pipe(name)) {
        ready->from_pipe = true;
        add_source(ready, name,
                   is_recording(file.kind) ? convert_pipe(&file, console, err) : file.fd);
        if (is_recording(file.kind))
            input_file_close(&file);
        return *array_last(&ready->fds) >= 0;
    }
    if (is_recording(file.kind))
        array_push(tapes, (char *)name);
    else
        add_source(ready, name, -1);
    input_file_close(&file);
    return true;
}

static bool add_conversion(struct sources *ready, const string_array *tapes,
                           const struct sources *others, const struct console *console,
                           struct error *err)
{
    string_array in_use = {0};
    struct converted converted = {0};

    array_each (name, &ready->names)
        array_push(&in_use, *name);
    for (size_t i = 0; others && i < others->names.count; i++)
        array_push(&in_use, others->names.items[i]);

    bool ok = convert_tapes(tapes, &in_use, console, &converted, err);

    if (ok)
        add_source(ready, converted.name, converted.fd);
    free(converted.name);
    array_free(&in_use);
    return ok;
}

bool sources_prepare(struct sources *sources, const struct sources *others,
                     const struct console *console, struct error *err)
{
    struct sources ready = {0};
    string_array tapes = {0};
    bool ok = true;

    array_each (name, &sources->names)
        ok = ok && sort_file(*name, &ready, &tapes, console, err);
    ok = ok && (!tapes.count || add_conversion(&ready, &tapes, others, console, err));
    array_free(&tapes);
    sources_free(sources);
    *sources = ready;
    return ok;
}

void sources_free(struct sources *sources)
{
    array_each (fd, &sources->fds)
        close_fd(fd);
    array_free(&sources->fds);
    string_array_free(&sources->names);
}

struct profile_reader *sources_open(const struct sources *sources, size_t index,
                                    struct profile *profile, struct error *err)
{
    const char *name = sources->names.items[index];

    if (index >= sources->fds.count || sources->fds.items[index] < 0)
        return profile_reader_open(name, profile, err);

    struct input_file file;

    return input_file_share(&file, name, sources->fds.items[index], err)
               ? profile_reader_take(&file, profile, err)
               : NULL;
}
