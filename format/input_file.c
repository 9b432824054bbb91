#include "format/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "format/unwrap.h"

enum {
    STEP_BYTES = 256 << 10,
    MAX_WRAPPINGS = 3,
    /* The same Ctrl-C may have reached the recorder, which then writes its last chunks. */
    AFTER_INTERRUPT_QUIET_MS = 1000,
    AFTER_INTERRUPT_MAX_MS = 3000,
};

/* Waits for input. False once an interrupt has ended it. */
static bool wait_for_input(struct input_file *file, int signals, uint64_t *deadline_ns)
{
    struct pollfd fds[] = {{file->fd, POLLIN}, {signals, POLLIN}};
    struct signalfd_siginfo info;

    if (poll(fds, COUNT_OF(fds), file->interrupted ? AFTER_INTERRUPT_QUIET_MS : -1) == 0)
        return false;
    if (fds[1].revents && read(signals, &info, sizeof info) > 0) {
        if (file->interrupted)
            return false;
        file->interrupted = true;
        *deadline_ns = now_ns() + AFTER_INTERRUPT_MAX_MS * NS_PER_MS;
        return wait_for_input(file, signals, deadline_ns);
    }
    return now_ns() < *deadline_ns;
}

static bool copy_stream(struct input_file *file, int to, bool interruptible, struct error *err)
{
    uint8_t *data = memory_alloc(STEP_BYTES);
    uint64_t deadline_ns = UINT64_MAX;
    sigset_t interrupt, before;
    bool ok = true;

    sigemptyset(&interrupt);
    if (interruptible)
        sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &before);

    int signals = signalfd(-1, &interrupt, SFD_CLOEXEC);

    while (ok && wait_for_input(file, signals, &deadline_ns)) {
        ssize_t got = read(file->fd, data, STEP_BYTES);

        if (got == 0)
            break;
        if (got > 0)
            ok = scratch_file_write(to, (struct bytes){data, (size_t)got}, err);
        else if (errno != EINTR && errno != EAGAIN)
            ok = fail_errno(err, errno, "cannot read it");
    }
    close_fd(&signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(data);
    return ok;
}

static bool identify(int fd, enum file_kind *kind, struct error *err)
{
    uint8_t start[512];
    ssize_t size = read_at(fd, start, sizeof start, 0);

    if (size < 0)
        return fail_errno(err, errno, "cannot read it");
    *kind = file_kind_of((struct bytes){start, (size_t)size});
    return true;
}

static bool make_seekable(struct input_file *file, bool interruptible, struct error *err)
{
    struct stat status;

    if (fstat(file->fd, &status) != 0)
        return fail_errno(err, errno, "cannot read it");
    if (S_ISREG(status.st_mode))
        return true;
    if (S_ISDIR(status.st_mode))
        return fail(err, "it is a folder");
    if (isatty(file->fd))
        return fail(err, "it is a terminal");
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
        return true;

    int copy = scratch_file_open(err);
    bool ok = copy >= 0 && copy_stream(file, copy, interruptible, err);

    close_fd(&file->fd);
    file->fd = copy;
    return ok;
}

static bool unwrap(struct input_file *file, struct error *err)
{
    for (int i = 0; i < MAX_WRAPPINGS && (file->kind == FILE_ZSTD || file->kind == FILE_GZIP);
         i++) {
        enum file_kind inner = FILE_OTHER;
        int copy = scratch_file_open(err);
        bool ok = copy >= 0 && unwrap_copy(file->fd, file->kind, copy, err) &&
                  identify(copy, &inner, err);

        if (!ok || !unwrap_is_worthwhile(inner)) {
            close_fd(&copy);
            return ok;
        }
        close_fd(&file->fd);
        file->fd = copy;
        file->kind = inner;
    }
    return true;
}

static const char *name_of(const char *path)
{
    return same_string(path, "-") ? "standard input" : path;
}

bool input_file_open(struct input_file *file, const char *path, bool interruptible,
                     struct error *err)
{
    *file = (struct input_file){
        .name = name_of(path),
        .fd = same_string(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
    };
    if (file->fd < 0) {
        error_set(err, errno, false, "cannot open %s", file->name);
        if (err->code == EACCES)
            error_advise(
                err, "recordings are private to whoever made them; ask its owner, or use sudo.");
        return false;
    }
    if (make_seekable(file, interruptible, err) && identify(file->fd, &file->kind, err) &&
        unwrap(file, err))
        return true;
    input_file_close(file);
    return fail_context(err, "%s", file->name);
}

bool input_file_share(struct input_file *file, const char *path, int fd, struct error *err)
{
    *file = (struct input_file){name_of(path), fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    if (file->fd < 0)
        return fail_errno(err, errno, "cannot open %s", file->name);
    if (identify(file->fd, &file->kind, err))
        return true;
    input_file_close(file);
    return fail_context(err, "%s", file->name);
}

void input_file_close(struct input_file *file)
{
    close_fd(&file->fd);
}
