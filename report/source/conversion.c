#include "report/source/conversion.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/fingerprint.h"
#include "format/profile_file.h"
#include "format/support/file.h"
#include "format/support/path.h"
#include "format/support/program.h"
#include "format/support/text.h"
#include "format/support/units.h"

#define FOR_REPORT "--for-report"

/* `input_fd` and `output_fd` become conv's standard input and output, unless they are -1. */
static bool run_conv(const string_array *tapes, const char *option, const char *output,
                     int input_fd, int output_fd, const struct console *console, struct error *err)
{
    char *conv = program_beside_this_one(CONV_NAME);
    string_array words = {0};
    int status;

    array_push(&words, conv);
    array_push(&words, (char *)option);
    if (console->quiet || console->verbose)
        array_push(&words, console->quiet ? "--quiet" : "--verbose");
    array_push(&words, "--output");
    array_push(&words, (char *)output);
    array_push(&words, "--");
    array_each (tape, tapes)
        array_push(&words, *tape);
    array_push(&words, NULL);

    bool ok = program_run(words.items, input_fd, output_fd, &status, err) ||
              fail_advice(err, "install " CONV_NAME " there, or convert the recording elsewhere.");

    array_free(&words);
    free(conv);
    return ok &&
           (!status || fail(err, "no report, since " CONV_NAME " ended with status %d", status));
}

static int convert_to_unnamed_file(const string_array *tapes, const char *option, int input_fd,
                                   const struct console *console, struct error *err)
{
    int fd = scratch_file_open(err);

    if (fd >= 0 && !run_conv(tapes, option, "-", input_fd, fd, console, err))
        close_fd(&fd);
    return fd;
}

int convert_pipe(const struct input_file *copy, const struct console *console, struct error *err)
{
    return convert_to_unnamed_file(&(string_array){(char *[]){"-"}, 1}, FOR_REPORT, copy->fd,
                                   console, err);
}

int convert_for_history(const string_array *tapes, struct conversion_window window,
                        const struct console *console, struct error *err)
{
    char *option =
        string_printf("--for-history=%" PRIu64 ",%" PRIu64, window.from_ns, window.to_ns);
    int fd = convert_to_unnamed_file(tapes, option, -1, console, err);

    free(option);
    return fd;
}

static bool is_up_to_date(const char *path, const string_array *tapes)
{
    struct profile tables = {0};
    struct error ignored;

    array_each (tape, tapes)
        if (file_modified_ns(path) < file_modified_ns(*tape))
            return false;

    struct profile_reader *reader = profile_reader_open(path, &tables, &ignored);
    uint64_t made_from = reader ? profile_reader_fingerprint(reader) : 0;

    profile_reader_free(reader);
    profile_free(&tables);
    return made_from && made_from == fingerprint_of_files(tapes);
}

/* The caller frees it. */
static char *profile_path_beside(const char *tape)
{
    char *name = profile_name_for(tape);
    char *path = string_printf("%.*s%s", (int)(path_base_name(tape) - tape), tape, name);

    free(name);
    return path;
}

char *profile_made_of(const string_array *tapes)
{
    char *path = profile_path_beside(tapes->items[0]);

    if (is_up_to_date(path, tapes))
        return path;
    free(path);
    /* conv's default is in the current folder. */
    path = profile_name_for(tapes->items[0]);
    if (!same_string(path_base_name(tapes->items[0]), tapes->items[0]) &&
        is_up_to_date(path, tapes))
        return path;
    free(path);
    return NULL;
}

static bool is_among(const char *path, const string_array *paths)
{
    array_each (other, paths)
        if (same_file(path, *other))
            return true;
    return false;
}

/* Root would otherwise leave files in the folders of services and of other users. */
static bool is_own_folder(const char *folder)
{
    struct stat status;

    return access(folder, W_OK) == 0 && stat(folder, &status) == 0 &&
           (status.st_uid == geteuid() || same_file(folder, "."));
}

/* A file that is newer than the tape, and yet not its profile, was put there on purpose. */
static bool may_write(const char *path, const char *tape, const string_array *in_use)
{
    char *folder = string_copy(path), *old = string_printf("%s.old", path);
    bool ok = is_own_folder(dirname(folder)) && file_modified_ns(path) <= file_modified_ns(tape) &&
              !is_among(path, in_use) && !is_among(old, in_use);

    free(old);
    free(folder);
    return ok;
}

bool convert_tapes(const string_array *tapes, const string_array *in_use,
                   const struct console *console, struct converted *converted, struct error *err)
{
    const char *first = tapes->items[0];

    *converted = (struct converted){profile_made_of(tapes), -1};
    if (converted->name)
        return true;

    char *beside = profile_path_beside(first);
    bool ok;

    if (tapes->count == 1 && may_write(beside, first, in_use)) {
        converted->name = string_copy(beside);
        ok = run_conv(tapes, FOR_REPORT, beside, -1, -1, console, err);
    } else {
        converted->name = tapes->count == 1 ? string_copy(first)
                                            : string_printf("%s and %s more", first,
                                                            format_count(tapes->count - 1).text);
        converted->fd = convert_to_unnamed_file(tapes, FOR_REPORT, -1, console, err);
        ok = converted->fd >= 0;
    }
    free(beside);
    return ok;
}
