#include "report/source/choose.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "format/support/file.h"
#include "format/support/options.h"
#include "format/support/path.h"
#include "format/support/text.h"
#include "format/support/units.h"

bool file_kind_at(const char *path, enum file_kind *kind)
{
    uint8_t start[512];
    struct stat status;

    *kind = FILE_OTHER;
    if (stat(path, &status) != 0)
        return false;

    int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    ssize_t size = fd >= 0 ? read_at(fd, start, sizeof start, 0) : -1;

    if (size >= 0)
        *kind = file_kind_of((struct bytes){start, (size_t)size});
    close_fd(&fd);
    return true;
}

struct newest {
    char *path;
    uint64_t modified_ns;
    size_t count;
};

static void consider(struct newest *newest, const char *path)
{
    uint64_t modified_ns = file_modified_ns(path);

    newest->count++;
    if (newest->path && (modified_ns < newest->modified_ns ||
                         (modified_ns == newest->modified_ns && strcmp(path, newest->path) < 0)))
        return;
    free(newest->path);
    newest->path = string_copy(path);
    newest->modified_ns = modified_ns;
}

static bool is_recording(const char *path)
{
    enum file_kind kind;

    return (ends_with(path, ".zst") || ends_with(path, ".data")) && file_kind_at(path, &kind) &&
           (kind == FILE_TAPE || kind == FILE_PERF_DATA);
}

static bool search(const char *folder, const char *base, struct newest *profile,
                   struct newest *tape, struct error *err)
{
    DIR *entries = opendir(folder);
    struct stat status;

    if (!entries)
        return fail_errno(err, errno, "cannot read the folder %s", folder);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char *path = session_path(same_string(folder, ".") ? NULL : folder, entry->d_name);
        bool is_profile = ends_with(path, ".profile");

        if ((is_profile || is_recording(path)) && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode) && !(base && same_file(path, base)))
            consider(is_profile ? profile : tape, path);
        free(path);
    }
    closedir(entries);
    return true;
}

/*
 * Of the tapes in a folder, only the one that rec writes by default is taken without being named.
 */
static char *fresh_default_tape(const char *folder, const char *base, const struct newest *profile)
{
    char *path = session_path(same_string(folder, ".") ? NULL : folder, "data.zst");

    if (is_recording(path) && file_modified_ns(path) > profile->modified_ns &&
        !(base && same_file(path, base)))
        return path;
    free(path);
    return NULL;
}

static bool choose_newest_profile(const char *folder, const char *base,
                                  const struct newest *profile, const struct newest *tape,
                                  const struct console *console, struct error *err)
{
    char *word = text_shell_word(or_empty(tape->path));

    if (!profile->path) {
        error_set(err, 0, false, "there is no *.profile or data.zst in %s%s",
                  same_string(folder, ".") ? "this folder" : folder, base ? " but the base" : "");
        if (tape->path)
            error_advise(err, "name the recording: " RPT_NAME " %s", word);
        else
            error_advise(err, "record with " REC_NAME " first, or name a profile or a tape.");
    } else {
        if (profile->count > 1)
            console_note(console,
                         "reading %s, the newest; passed over %zu other profile%s. Name several "
                         "to merge them.",
                         profile->path, profile->count - 1, plural(profile->count - 1));
        if (tape->path && tape->modified_ns > profile->modified_ns)
            console_warn(console, "%s is newer than %s; to read it, name it: " RPT_NAME " %s",
                         tape->path, profile->path, word);
    }
    free(word);
    return profile->path;
}

bool choose_in_folder(const char *folder, const char *base, const struct console *console,
                      string_array *paths, struct error *err)
{
    struct newest profile = {0}, tape = {0};

    if (!search(folder, base, &profile, &tape, err))
        return false;

    char *chosen = fresh_default_tape(folder, base, &profile);

    if (!chosen && choose_newest_profile(folder, base, &profile, &tape, console, err))
        chosen = string_copy(profile.path);
    if (chosen)
        array_push(paths, chosen);
    free(profile.path);
    free(tape.path);
    return chosen;
}

bool choose_profile(const char *operand, const char *base, const struct console *console,
                    string_array *paths, struct error *err)
{
    struct stat status;

    if (!same_string(operand, "-") && stat(operand, &status) == 0 && S_ISDIR(status.st_mode))
        return choose_in_folder(operand, base, console, paths, err);
    array_push(paths, string_copy(operand));
    return true;
}

bool choose_sessions(unsigned sessions, string_array *paths, struct error *err)
{
    for (size_t i = 0, count = paths->count; sessions & SESSION_PREVIOUS && i < count; i++) {
        char *previous = string_printf("%s.old", paths->items[i]);
        enum file_kind kind;

        if (sessions & SESSION_CURRENT) {
            array_push(paths, previous);
        } else {
            free(paths->items[i]);
            paths->items[i] = previous;
        }
        if (!file_kind_at(previous, &kind))
            return fail(err, "there is no previous session: %s does not exist", previous) ||
                   fail_advice(err, CONV_NAME " keeps one when it replaces the profile of another "
                                              "recording.");
    }
    return true;
}

bool names_profile(const char *word)
{
    struct newest profile = {0}, tape = {0};
    struct error not_a_folder;
    enum file_kind kind;

    if (*word == '/' || ends_with(word, ".profile") ||
        (file_kind_at(word, &kind) &&
         (kind == FILE_PROFILE || kind == FILE_TAPE || kind == FILE_PERF_DATA)))
        return true;
    search(word, NULL, &profile, &tape, &not_a_folder);
    free(profile.path);
    free(tape.path);
    return profile.count || tape.count;
}
