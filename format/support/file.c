#include "format/support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/text.h"
#include "format/support/units.h"

bool write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

ssize_t read_at(int fd, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(got, 0);
    }
    return (ssize_t)done;
}

bool read_file_at(int dir_fd, const char *path, size_t max_bytes, struct buffer *out)
{
    int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t got = -1;

    out->size = 0;
    while (fd >= 0 && got != 0) {
        size_t step = MAX(out->size, 4096);

        got = read(fd, buffer_room(out, step), step);
        if (got < 0 && errno != EINTR)
            break;
        out->size += (size_t)MAX(got, 0);
        if (out->size > max_bytes) {
            errno = EFBIG;
            break;
        }
    }
    close_fd(&fd);
    return got == 0;
}

void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void close_fd(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

/* An unnamed file where the file system has them; else one whose name is left in `*name`. */
static int open_temporary(const char *folder, bool unnamed, char **name)
{
    int fd = unnamed ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;

    if (fd >= 0)
        return fd;
    *name = string_printf("%s/.ringtape-XXXXXX", folder);
    fd = mkostemp(*name, O_CLOEXEC);
    if (fd < 0) {
        free(*name);
        *name = NULL;
    }
    return fd;
}

int scratch_file_open(struct error *err)
{
    /* /var/tmp comes before /tmp, which is often memory. */
    const char *folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "."};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *name = NULL;
        int fd = *or_empty(folders[i]) ? open_temporary(folders[i], true, &name) : -1;

        if (name)
            unlink(name);
        free(name);
        if (fd >= 0)
            return fd;
    }
    error_set(err, errno, false, "cannot create a scratch file");
    error_advise(err, "set TMPDIR to a folder that you can write to.");
    return -1;
}

bool scratch_file_write(int fd, struct bytes bytes, struct error *err)
{
    if (write_all(fd, bytes.data, bytes.size))
        return true;
    error_set(err, errno, false, "cannot write a scratch file");
    return fail_advice(err, "set TMPDIR to a folder with more room.");
}

void give_to_sudo_user(int fd)
{
    uint64_t uid, gid;
    struct error ignored;

    if (geteuid() != 0 || !parse_number(or_empty(getenv("SUDO_UID")), &uid, &ignored) ||
        !parse_number(or_empty(getenv("SUDO_GID")), &gid, &ignored))
        return;
    /* Some file systems have no owners. The file is still good, and still private. */
    if (fchown(fd, (uid_t)uid, (gid_t)gid) != 0)
        return;
}

static bool fail_output(const char *verb, const char *path, struct error *err)
{
    int code = errno;

    error_set(err, code, false, "cannot %s %s", verb,
              same_string(path, "-") ? "standard output" : path);
    if (code == ENOSPC || code == EDQUOT)
        return fail_advice(err, "free some space, or write elsewhere with -o.");
    if (code == EFBIG)
        return fail_advice(err, "raise the file size limit (ulimit -f).");
    return fail_advice(err, "name another file with -o.");
}

static bool open_in_place(struct output_file *output, const char *path, struct error *err)
{
    output->in_place = true;
    output->path = string_copy(path);
    output->fd = same_string(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    return output->fd >= 0 || fail_output("write", path, err);
}

bool output_file_open(struct output_file *output, const char *path, struct error *err)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;

    *output = (struct output_file){.fd = -1};
    if (same_string(path, "-") || same_string(path, "/dev/stdout") ||
        starts_with(path, "/dev/fd/") || (exists && !S_ISREG(status.st_mode)))
        return open_in_place(output, path, err);
    if (exists && lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        output->path = realpath(path, NULL);
    if (!output->path)
        output->path = string_copy(path);

    char *folder = string_copy(output->path);

    /* Naming an unnamed file takes /proc. */
    output->fd =
        open_temporary(dirname(folder), access("/proc/self/fd", X_OK) == 0, &output->temporary);
    free(folder);
    if (output->fd < 0)
        return fail_output("create", path, err);
    give_to_sudo_user(output->fd);
    return true;
}

bool output_file_write(struct output_file *output, struct bytes bytes, struct error *err)
{
    return write_all(output->fd, bytes.data, bytes.size) || fail_output("write", output->path, err);
}

static bool link_as(const struct output_file *output, const char *name)
{
    char handle[32];

    snprintf(handle, sizeof handle, "/proc/self/fd/%d", output->fd);
    return linkat(AT_FDCWD, handle, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Takes no spare name, which a program that ends in between would leave behind. */
static bool link_after_moving(const struct output_file *output, const char *old)
{
    if (rename(output->path, old) != 0 && errno != ENOENT)
        return false;
    if (link_as(output, output->path))
        return true;

    int code = errno;

    if (code != EEXIST)
        rename(old, output->path);
    errno = code;
    return false;
}

/* Nothing is allocated here: running out of memory would leave `spare` behind. */
static bool publish(struct output_file *output, const char *spare, const char *old)
{
    if (output->temporary) {
        /* Network file systems report a full disk only now. */
        if (fdatasync(output->fd) != 0 && errno != EINVAL)
            return false;
        spare = output->temporary;
    } else if (link_as(output, output->path)) {
        return true;
    } else if (errno == EEXIST && old) {
        return link_after_moving(output, old);
    } else if (errno != EEXIST || !link_as(output, spare)) {
        return false;
    }
    /* A link cannot replace a file, and a rename can. */
    if ((!old || rename(output->path, old) == 0 || errno == ENOENT) &&
        rename(spare, output->path) == 0)
        return true;

    int code = errno;

    unlink(spare);
    errno = code;
    return false;
}

bool output_file_commit(struct output_file *output, bool keep_old, struct error *err)
{
    if (output->in_place)
        return true;

    char *spare = string_printf("%s.%llx", output->path, (unsigned long long)now_ns());
    char *old = keep_old ? string_printf("%s.old", output->path) : NULL;
    bool ok = publish(output, spare, old) || fail_output("write", output->path, err);

    if (ok) {
        free(output->temporary);
        output->temporary = NULL;
    }
    free(spare);
    free(old);
    return ok;
}

void output_file_close(struct output_file *output)
{
    if (output->path)
        close_fd(&output->fd);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    *output = (struct output_file){0};
}
