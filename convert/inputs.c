#include "convert/inputs.h"

#include <errno.h>

#include "convert/input/perf/perf_source.h"
#include "convert/input/tape/tape_source.h"
#include "format/support/file.h"

bool inputs_open(struct inputs *inputs, const string_array *paths, struct error *err)
{
    /* Days of rotated files, and the binaries of a whole host, are all open at once. */
    raise_descriptor_limit();
    *inputs = (struct inputs){memory_zeroed(paths->count, sizeof *inputs->files)};
    for (; inputs->file_count < paths->count; inputs->file_count++) {
        if (input_file_open(&inputs->files[inputs->file_count], paths->items[inputs->file_count],
                            true, err))
            continue;
        if (err->code == EMFILE)
            error_advise(err,
                         "raise the limit (ulimit -n), or pipe the tapes in: cat *.zst | " CONV_NAME
                         " -");
        if (err->code == ENOENT)
            error_advise(err,
                         "record with " REC_NAME " first, or name the tape: " CONV_NAME " FILE");
        return false;
    }
    return true;
}

static int compare_recordings(const void *left, const void *right)
{
    const struct recording *a = *(struct recording *const *)left;
    const struct recording *b = *(struct recording *const *)right;

    return COMPARE(recording_realtime_ns(a), recording_realtime_ns(b)) ?: COMPARE(a->id, b->id);
}

static bool read_perf_data(struct inputs *inputs, const struct input_file *file,
                           const struct console *console, struct error *err)
{
    struct recording *recording = perf_source_read(file, console, err);

    if (!recording)
        return false;
    array_each (earlier, &inputs->recordings) {
        if ((*earlier)->id == recording->id) {
            console_note(console, "%s repeats %s, and counts once.", file->name,
                         (*earlier)->source);
            recording_free(recording);
            return true;
        }
    }
    array_push(&inputs->recordings, recording);
    return true;
}

bool inputs_read(struct inputs *inputs, const struct console *console, struct error *err)
{
    tape_chunks chunks = {0};
    bool ok = true, any_header = false;

    for (const struct input_file *file = inputs->files;
         ok && file < inputs->files + inputs->file_count; file++)
        ok = file->kind == FILE_PERF_DATA ? read_perf_data(inputs, file, console, err)
                                          : tape_source_add(&chunks, file, console, err);
    excerpt_choose_chunks(&inputs->excerpt, &chunks);
    ok = ok && tape_source_read(&chunks, &inputs->recordings, err);
    array_each (recording, &inputs->recordings) {
        excerpt_narrow(&inputs->excerpt, &chunks, *recording);
        /* The second pass adds losses, which are of single CPUs. */
        array_each (gap, &(*recording)->sample_gaps)
            array_push(&(*recording)->health.gaps, *gap);
    }
    array_free(&chunks);
    array_sort(&inputs->recordings, compare_recordings);
    array_each (recording, &inputs->recordings)
        any_header |= (*recording)->header.events.count > 0;
    if (!ok || any_header)
        return ok;
    error_set(err, 0, false, "%s has lost both copies of its header, so its samples cannot be read",
              inputs->files[0].name);
    return fail_advice(
        err, "copy it again, or convert it together with another file of the same recording.");
}

void inputs_free(struct inputs *inputs)
{
    array_each (recording, &inputs->recordings)
        recording_free(*recording);
    array_free(&inputs->recordings);
    for (size_t i = 0; i < inputs->file_count; i++)
        input_file_close(&inputs->files[i]);
    free(inputs->files);
    *inputs = (struct inputs){0};
}

uint64_t inputs_id(const struct inputs *inputs)
{
    uint64_t id = 0;

    /* Rotated files share an id, and differ in the time that they cover. */
    array_each (recording, &inputs->recordings)
        id = (id * 1000003 + (*recording)->id) * 1000003 + (*recording)->first_ns;
    return id;
}
