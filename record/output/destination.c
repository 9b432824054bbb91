#include "record/output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/chunk.h"
#include "format/support/options.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "record/output/in_use.h"

#define DEFAULT_NAME "data.zst"
#define MIN_MAX_BYTES (8 * KIB)
#define MIN_ROTATE_NS (10 * NS_PER_MS)

static bool check_settings(const struct output_settings *settings, struct error *err)
{
    if (settings->rotate_ns && settings->keep_last_ns)
        return fail_usage(err, "--rotate keeps all on disk, and --keep-last keeps the end in "
                               "memory; choose one");
    if (settings->rotate_ns && settings->append)
        return fail_usage(err, "--rotate starts new files, so it cannot go with --append");
    if (settings->keep_files && !settings->rotate_ns && !settings->keep_last_ns)
        return fail_usage(err, "--keep-files needs --rotate or --keep-last");
    if (settings->rotate_ns && settings->rotate_ns < MIN_ROTATE_NS)
        return fail_usage(err, "--rotate must be at least %s", format_duration(MIN_ROTATE_NS).text);
    if (settings->max_bytes && settings->max_bytes < MIN_MAX_BYTES)
        return fail_usage(err, "--max-size must be at least %s", format_size(MIN_MAX_BYTES).text);
    return true;
}

static bool create_folder(struct destination *destination, const char *path, struct error *err)
{
    if (mkdir(path, 0700) != 0)
        return errno == EEXIST || fail_errno(err, errno, "cannot create the folder %s", path);
    array_push(&destination->created_folders, string_copy(path));

    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (fd >= 0)
        give_to_sudo_user(fd);
    close_fd(&fd);
    return true;
}

static bool create_folders(struct destination *destination, const char *path, struct error *err)
{
    bool ok = true;

    for (size_t length = 1; ok && length <= strlen(path); length++) {
        if (path[length] != '/' && path[length] != '\0')
            continue;

        char *folder = string_copy_n(path, length);

        ok = create_folder(destination, folder, err);
        free(folder);
    }
    return ok;
}

static bool open_for_append(struct destination *destination, uint64_t max_bytes, struct error *err)
{
    const char *path = destination->path;
    uint8_t start[512];
    struct stat status;
    int fd = destination->append_fd = open(path, O_RDWR | O_APPEND | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read_at(fd, start, sizeof start, 0);

    if (size < 0 || fstat(fd, &status) != 0)
        return fail_errno(err, errno, "cannot append to %s", path);

    enum file_kind kind = file_kind_of((struct bytes){start, (size_t)size});

    if (kind != FILE_TAPE && kind != FILE_EMPTY) {
        error_set(err, 0, false, "cannot append to %s: it is %s, not a tape", path,
                  file_kind_name(kind));
        return fail_advice(err, "name another file with -o.");
    }
    destination->existing_bytes = (uint64_t)status.st_size;
    if (max_bytes && destination->existing_bytes + MIN_MAX_BYTES > max_bytes) {
        error_set(err, 0, false, "cannot append to %s: it has %s, and --max-size is %s", path,
                  format_size(destination->existing_bytes).text, format_size(max_bytes).text);
        return fail_advice(err, "raise --max-size, or name another file with -o.");
    }
    return true;
}

static bool open_fresh(struct destination *destination, struct error *err)
{
    if (!output_file_open(&destination->fresh, destination->path, err))
        return false;
    destination->is_stream = destination->fresh.in_place;
    if (!isatty(destination->fresh.fd))
        return true;
    error_set(err, 0, true, "%s is a terminal, and a tape is binary",
              destination_name(destination));
    return fail_advice(err, "pipe it into '" CONV_NAME " -', or name a file with -o.");
}

bool destination_open(struct destination *destination, const struct output_settings *settings,
                      struct error *err)
{
    const char *given = settings->path;
    struct stat status;

    *destination = (struct destination){.append_fd = -1};
    destination->path =
        given ? string_copy(given) : session_path(settings->session_dir, DEFAULT_NAME);
    if (!check_settings(settings, err) ||
        !create_folders(destination, or_empty(settings->session_dir), err))
        return false;

    bool appends = settings->append && !same_string(destination->path, "-") &&
                   stat(destination->path, &status) == 0 && S_ISREG(status.st_mode);

    if (!appends && !settings->rotate_ns && stat(destination->path, &status) == 0 &&
        S_ISREG(status.st_mode) && tape_is_in_use(AT_FDCWD, destination->path))
        return fail(err, "another " REC_NAME " is still writing %s", destination->path) ||
               fail_advice(err, "name another file with -o, or stop that one first.");
    if (appends ? !open_for_append(destination, settings->max_bytes, err)
                : !open_fresh(destination, err))
        return false;
    destination->stem_path = destination->is_stream
                                 ? session_path(settings->session_dir, DEFAULT_NAME)
                                 : string_copy(destination->path);
    if (!settings->rotate_ns)
        return true;
    /* It was opened only to learn that the folder takes files. */
    output_file_close(&destination->fresh);
    return !destination->is_stream ||
           fail_usage(err, "--rotate writes files, and %s is none", destination_name(destination));
}

int destination_take(struct destination *destination, struct error *err)
{
    int *held = destination->append_fd >= 0 ? &destination->append_fd : &destination->fresh.fd;
    int fd = *held;

    if (!destination->is_stream)
        tape_mark_in_use(fd);
    if (destination->append_fd < 0 && !output_file_commit(&destination->fresh, true, err))
        return -1;
    *held = -1;
    return fd;
}

void destination_close(struct destination *destination)
{
    output_file_close(&destination->fresh);
    close_fd(&destination->append_fd);
    for (size_t i = destination->created_folders.count; i-- > 0;)
        rmdir(destination->created_folders.items[i]);
    string_array_free(&destination->created_folders);
    free(destination->path);
    free(destination->stem_path);
}

const char *destination_name(const struct destination *destination)
{
    return same_string(destination->path, "-") ? "standard output" : destination->path;
}

void sync_folder_of(const char *path, struct syncer *syncer)
{
    char *copy = string_copy(path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0)
        syncer_add(syncer, fd);
    close_fd(&fd);
    free(copy);
}
