#include "report/source/sources.h"

#include <errno.h>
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

void sources_add(struct sources *sources, const char *name, int fd)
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
        sources_add(ready, name,
                    is_recording(file.kind) ? convert_pipe(&file, console, err) : file.fd);
        if (is_recording(file.kind))
            input_file_close(&file);
        return *array_last(&ready->fds) >= 0;
    }
    if (is_recording(file.kind))
        array_push(tapes, (char *)name);
    else
        sources_add(ready, name, -1);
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
        sources_add(ready, converted.name, converted.fd);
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

bool sources_share(const struct sources *sources, struct sources *copy, struct error *err)
{
    copy->from_pipe = sources->from_pipe;
    copy->is_history = sources->is_history;
    for (size_t i = 0; i < sources->names.count; i++) {
        int fd = i < sources->fds.count ? sources->fds.items[i] : -1;

        if (fd >= 0 && (fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
            return fail_errno(err, errno, "cannot open %s again", sources->names.items[i]);
        sources_add(copy, sources->names.items[i], fd);
    }
    return true;
}

bool sources_are_whole(const struct sources *sources, size_t first)
{
    struct chunk_unpacker *unpacker = chunk_unpacker_new();
    struct sample_block block = {0};
    struct error ignored;
    bool ok = true;

    for (size_t i = first; ok && i < sources->names.count; i++) {
        struct profile profile = {0};
        struct profile_reader *reader = sources_open(sources, i, &profile, &ignored);

        ok = reader;
        for (size_t k = 0; ok && k < profile_reader_block_count(reader); k++)
            ok = profile_reader_block(reader, k, ALL_COLUMNS, unpacker, &block, &ignored);
        profile_reader_free(reader);
        profile_free(&profile);
    }
    sample_block_free(&block);
    chunk_unpacker_free(unpacker);
    return ok;
}

void sources_truncate(struct sources *sources, size_t count)
{
    while (sources->names.count > count)
        free(sources->names.items[--sources->names.count]);
    while (sources->fds.count > count)
        close_fd(&sources->fds.items[--sources->fds.count]);
}

void sources_free(struct sources *sources)
{
    sums_free(sources->sums);
    sources->sums = NULL;
    sources_truncate(sources, 0);
    array_free(&sources->fds);
    array_free(&sources->names);
}

struct profile_reader *sources_open(const struct sources *sources, size_t index,
                                    struct profile *profile, struct error *err)
{
    const char *name = sources->names.items[index];
    struct input_file file;
    bool has_fd = index < sources->fds.count && sources->fds.items[index] >= 0;

    if (!(has_fd ? input_file_share(&file, name, sources->fds.items[index], err)
                 : input_file_open(&file, name, false, err)))
        return NULL;
    return (sources->skips_code ? profile_reader_skim : profile_reader_take)(&file, profile, err);
}
