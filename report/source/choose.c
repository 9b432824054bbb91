#include "report/source/choose.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "format/support/file.h"
#include "format/support/options.h"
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

static void consider(struct newest *newest, const char *path, const struct stat *status)
{
    uint64_t modified_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;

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
    struct stat status, base_status = {0};

    if (!entries)
        return fail_errno(err, errno, "cannot read the folder %s", folder);
    if (base)
        stat(base, &base_status);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char *path = session_path(same_string(folder, ".") ? NULL : folder, entry->d_name);
        bool is_profile = ends_with(path, ".profile");

        if ((is_profile || is_recording(path)) && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode) &&
            (status.st_ino != base_status.st_ino || status.st_dev != base_status.st_dev))
            consider(is_profile ? profile : tape, path, &status);
        free(path);
    }
    closedir(entries);
    return true;
}

/* The caller frees it. */
static char *conv_command(const char *folder, const char *tape)
{
    struct buffer command = {0};

    buffer_put_string(&command, CONV_NAME " ");
    if (!same_string(folder, ".")) {
        buffer_put_string(&command, "--session-dir ");
        text_put_shell_word(&command, folder);
        buffer_put_u8(&command, ' ');
    }
    text_put_shell_word(&command, tape);
    return buffer_take_string(&command);
}

bool choose_in_folder(const char *folder, const char *base, const struct console *console,
                      string_array *paths, struct error *err)
{
    struct newest profile = {0}, tape = {0};

    if (!search(folder, base, &profile, &tape, err))
        return false;

    char *command = conv_command(folder, or_empty(tape.path));

    if (!profile.path) {
        error_set(err, 0, false, "there is no *.profile in %s%s",
                  same_string(folder, ".") ? "this folder" : folder, base ? " but the base" : "");
        if (tape.path)
            error_advise(err, "convert the recording first: %s", command);
        else
            error_advise(err,
                         "record with " REC_NAME ", then make the profile with " CONV_NAME ".");
    } else {
        if (profile.count > 1)
            console_note(console,
                         "reading %s, the newest; passed over %zu other profile%s. Name several "
                         "to merge them.",
                         profile.path, profile.count - 1, plural(profile.count - 1));
        if (tape.path && tape.modified_ns > profile.modified_ns)
            console_warn(console, "%s is newer than %s; convert it with: %s", tape.path,
                         profile.path, command);
        array_push(paths, profile.path);
    }
    free(command);
    free(tape.path);
    return profile.path;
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
        (file_kind_at(word, &kind) && (kind == FILE_PROFILE || kind == FILE_TAPE)))
        return true;
    search(word, NULL, &profile, &tape, &not_a_folder);
    free(profile.path);
    free(tape.path);
    return profile.count;
}
