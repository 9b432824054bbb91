#include "convert/store_loader.h"

#include <errno.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "convert/store/attempt.h"
#include "convert/store/ledger.h"
#include "convert/summary.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "format/tape_folder.h"

enum { MAX_SEGMENT_DAYS = 90 };

struct candidate {
    char *path;
    bool was_named; /* so it is loaded even if it is open, and must be a recording */
    int fd;         /* the copy of a pipe, or -1 */
    tape_part_array parts;
};

struct loader {
    const struct console *console;
    struct conversion_options conversion;
    struct clickhouse *server;
    struct store_state state;
    ARRAY(struct candidate) candidates;
    struct ledger ledger;
    struct store_batch batch;
    uint64_t samples, loaded_files, old_files, open_files, failed_files;
};

static bool list_candidates(struct loader *loader, const string_array *operands, struct error *err)
{
    array_each (operand, operands) {
        struct tape_listing listing = {0};
        struct stat status;
        bool is_folder =
            !same_string(*operand, "-") && stat(*operand, &status) == 0 && S_ISDIR(status.st_mode);
        bool ok = !is_folder || tape_folder_list(*operand, true, &listing, err);

        if (!is_folder)
            array_push(&loader->candidates, (struct candidate){string_copy(*operand), true, -1});
        array_each (path, &listing.paths)
            array_push(&loader->candidates, (struct candidate){*path, false, -1});
        array_free(&listing.paths);
        if (!ok)
            return false;
    }
    return true;
}

static bool open_candidate(struct candidate *candidate, struct input_file *file, struct error *err)
{
    struct stat status;

    if (candidate->fd >= 0)
        return input_file_share(file, candidate->path, candidate->fd, err);
    if (!input_file_open(file, candidate->path, true, err))
        return false;
    if (!same_string(candidate->path, "-") && stat(candidate->path, &status) == 0 &&
        S_ISREG(status.st_mode))
        return true;
    candidate->fd = file->fd;
    return input_file_share(file, candidate->path, candidate->fd, err);
}

/* perf's files have no chunks, so each is one part, and has to be read to be known. */
static bool read_perf_part(const struct loader *loader, struct input_file *file,
                           tape_part_array *parts, struct error *err)
{
    struct inputs inputs = {file, 1};
    bool ok = inputs_read(&inputs, &(struct console){loader->console->tool, true}, err);

    array_each (each, &inputs.recordings) {
        const struct recording *recording = *each;
        uint64_t from_ns = recording_realtime_ns(recording), samples = 0;

        array_each (batch, &recording->batches)
            samples += batch->chunk.header.count;
        array_push(parts, (struct tape_part){
                              recording->id, 0, 0, 1, samples, true, from_ns,
                              from_ns ? from_ns + recording->last_ns - recording->first_ns : 0});
        recording_free(*each);
    }
    array_free(&inputs.recordings);
    return ok;
}

static bool read_parts(const struct loader *loader, struct input_file *file, bool thorough,
                       tape_part_array *parts, struct error *err)
{
    tape_parts_free(parts);
    if (file->kind == FILE_PERF_DATA)
        return read_perf_part(loader, file, parts, err);
    if (file->kind == FILE_PROFILE)
        return fail(err, "%s is a profile, which does not say which chunks of its tapes it has",
                    file->name) ||
               fail_advice(err, "load the tapes, so that no sample can count twice.");
    return tape_parts_read(file, thorough, parts, err) &&
           (parts->count ||
            fail(err, "%s is %s", file->name,
                 file->kind == FILE_TAPE ? "a tape without a whole header or sample" : "no tape"));
}

/* The recorder deletes its oldest file at any time, and its newest may be empty for a moment. */
static void note_failure(struct loader *loader, struct candidate *candidate,
                         const struct error *err)
{
    struct stat status;

    tape_parts_free(&candidate->parts);
    if (!candidate->was_named &&
        (stat(candidate->path, &status) != 0 ? errno == ENOENT : !status.st_size))
        return;
    console_fail(loader->console, err);
    loader->failed_files++;
}

static void survey(struct loader *loader, u64_array *recordings)
{
    array_each (candidate, &loader->candidates) {
        struct input_file file;
        struct error err = {0};

        if (!open_candidate(candidate, &file, &err)) {
            note_failure(loader, candidate, &err);
            continue;
        }
        if (!candidate->was_named && tape_is_being_written(&file))
            loader->open_files++;
        else if (!read_parts(loader, &file, false, &candidate->parts, &err))
            note_failure(loader, candidate, &err);
        input_file_close(&file);
        array_each (part, &candidate->parts)
            if (!recordings->count || *array_last(recordings) != part->recording)
                array_push(recordings, part->recording);
    }
}

static bool convert_part(const struct loader *loader, struct input_file *file,
                         const struct tape_part *part, int output_fd, struct error *err)
{
    struct conversion_options options = loader->conversion;
    struct inputs inputs = {file, 1};
    char *output = string_printf("/dev/fd/%d", output_fd);

    if (file->kind != FILE_PERF_DATA)
        inputs.excerpt = (struct excerpt){
            .recording = part->recording, part->segment, part->first_chunk, part->end_chunk};
    options.output = output;
    options.without_summary = !loader->console->verbose;
    options.for_report = true;

    bool ok = inputs_read(&inputs, loader->console, err) &&
              convert(&inputs, &options, loader->console, err);

    array_each (recording, &inputs.recordings) {
        if (ok && options.without_summary)
            summary_warn(*recording, loader->console);
        recording_free(*recording);
    }
    array_free(&inputs.recordings);
    free(output);
    return ok;
}

static bool check_date(const struct profile *profile, const char *name, struct error *err)
{
    uint64_t length_ns = profile->recordings.count == 2 ? profile->recordings.items[1].end_ns : 0;

    if (profile->recordings.count != 2 || !day_of(profile->realtime_ns))
        return fail(err, "%s does not say when it was recorded", name) ||
               fail_advice(err, "set the host's clock; give perf record -k mono.");
    return (day_of(length_ns) < MAX_SEGMENT_DAYS &&
            day_of(profile->realtime_ns) + MAX_SEGMENT_DAYS < LAST_DAY) ||
           fail(err, "%s has times that cannot be right: %s from %s", name,
                format_duration(length_ns).text, format_utc(profile->realtime_ns).text);
}

static bool add_part(struct loader *loader, struct input_file *file, struct tape_part *part,
                     bool is_whole, struct error *err)
{
    struct attempt attempt = {.part = part, .first_day = loader->state.first_day};
    struct profile profile = {0};
    struct profile_reader *reader = NULL;
    struct input_file converted;
    int fd = scratch_file_open(err);
    bool ok = fd >= 0 && convert_part(loader, file, part, fd, err) &&
              input_file_share(&converted, file->name, fd, err) &&
              (reader = profile_reader_take(&converted, &profile, err)) &&
              check_date(&profile, file->name, err) &&
              (getrandom(&attempt.id, sizeof attempt.id, 0) == sizeof attempt.id ||
               fail_errno(err, errno, "cannot get a random number"));

    if (ok) {
        part->samples = is_whole ? part->samples : profile.sample_count;
        attempt.generation = ledger_add(&loader->ledger, part);
        ok = attempt_add(&attempt, &profile, reader, &loader->batch, err);
        loader->samples += ok ? profile.sample_count : 0;
    }
    profile_reader_free(reader);
    profile_free(&profile);
    close_fd(&fd);
    return ok;
}

static bool is_too_old(const struct loader *loader, const struct tape_part *part)
{
    return part->to_ns && day_of(part->to_ns) < loader->state.first_day;
}

static bool is_needed(struct loader *loader, const struct candidate *candidate)
{
    struct tape_part needed;
    size_t old_parts = 0;

    array_each (part, &candidate->parts) {
        old_parts += is_too_old(loader, part);
        if (!is_too_old(loader, part) && ledger_next_need(&loader->ledger, part, &needed))
            return true;
    }
    loader->old_files += old_parts && old_parts == candidate->parts.count;
    return false;
}

/* Fails only for the server. What is wrong with the file is left in `fault`. */
static bool load_file(struct loader *loader, struct input_file *file, tape_part_array *parts,
                      struct error *fault, struct error *err)
{
    bool added = false;

    if (file->kind != FILE_PERF_DATA && !read_parts(loader, file, true, parts, fault))
        return true;
    array_each (part, parts) {
        for (struct tape_part needed;
             !is_too_old(loader, part) && ledger_next_need(&loader->ledger, part, &needed);) {
            if (!add_part(loader, file, &needed,
                          needed.first_chunk == part->first_chunk &&
                              needed.end_chunk == part->end_chunk,
                          fault))
                break;
            added = true;
            if (store_batch_is_full(&loader->batch) &&
                !store_batch_send(&loader->batch, loader->server, err))
                return false;
        }
    }
    loader->loaded_files += added;
    return true;
}

static bool load_all(struct loader *loader, struct error *err)
{
    u64_array recordings = {0};

    survey(loader, &recordings);

    bool ok = ledger_read(&loader->ledger, loader->server, &recordings, err);

    array_free(&recordings);
    array_each (candidate, &loader->candidates) {
        struct input_file file;
        struct error fault = {0};

        if (!ok || !is_needed(loader, candidate))
            continue;
        console_detail(loader->console, "loading %s", candidate->path);
        if (open_candidate(candidate, &file, &fault)) {
            ok = load_file(loader, &file, &candidate->parts, &fault, err);
            input_file_close(&file);
        }
        if (*fault.cause)
            note_failure(loader, candidate, &fault);
    }
    return ok && store_batch_send(&loader->batch, loader->server, err);
}

static void put_count(struct buffer *text, uint64_t count, const char *meaning)
{
    if (count)
        buffer_printf(text, "; %s %s", format_count(count).text, meaning);
}

static bool summarise(const struct loader *loader, struct error *err)
{
    size_t others =
        loader->candidates.count - loader->loaded_files - loader->old_files - loader->open_files;
    const char *name = clickhouse_name(loader->server);
    struct buffer rest = {0};

    put_count(&rest, others - MIN(others, loader->failed_files), "there already");
    put_count(&rest, loader->open_files, "still being written");
    put_count(&rest, loader->old_files, "older than the store keeps");
    console_note(loader->console, "loaded %s sample%s from %s file%s into %s%s.",
                 format_count(loader->samples).text, plural(loader->samples),
                 format_count(loader->loaded_files).text, plural(loader->loaded_files), name,
                 buffer_string(&rest));
    buffer_free(&rest);
    return !loader->failed_files ||
           fail(err, "%s file%s could not be loaded", format_count(loader->failed_files).text,
                plural(loader->failed_files));
}

bool store_load(const struct store_options *options, const string_array *operands,
                const struct conversion_options *conversion, const struct console *console,
                struct error *err)
{
    struct loader loader = {console, *conversion,
                            clickhouse_open(options->url, options->timeout_ns, err)};
    bool ok = loader.server && list_candidates(&loader, operands, err) &&
              store_set_up(loader.server, options, console, &loader.state, err) &&
              (!operands->count || (load_all(&loader, err) && summarise(&loader, err)));

    array_each (candidate, &loader.candidates) {
        tape_parts_free(&candidate->parts);
        close_fd(&candidate->fd);
        free(candidate->path);
    }
    array_free(&loader.candidates);
    store_batch_free(&loader.batch);
    ledger_free(&loader.ledger);
    free(loader.state.cluster);
    clickhouse_close(loader.server);
    return ok;
}
