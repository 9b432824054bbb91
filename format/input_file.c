#include "format/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "format/support/units.h"

enum {
    STEP_BYTES = 256 << 10,
    MAX_WRAPPINGS = 3,
    /* The same Ctrl-C may have reached the recorder, which then writes its last chunks. */
    AFTER_INTERRUPT_QUIET_MS = 1000,
    AFTER_INTERRUPT_MAX_MS = 3000,
};

static bool put_scratch(int fd, const void *data, size_t size, struct error *err)
{
    if (write_all(fd, data, size))
        return true;
    error_set(err, errno, false, "cannot copy it to a scratch file");
    return fail_advice(err, "set TMPDIR to a folder with more room.");
}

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
            ok = put_scratch(to, data, (size_t)got, err);
        else if (errno != EINTR && errno != EAGAIN)
            ok = fail_errno(err, errno, "cannot read it");
    }
    close_fd(&signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(data);
    return ok;
}

/* One decoder of either kind. */
struct unwrapper {
    ZSTD_DCtx *zstd;
    z_stream gzip;
};

/* False where the stream is damaged. */
static bool unwrap_step(struct unwrapper *unwrapper, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    z_stream *gzip = &unwrapper->gzip;

    if (unwrapper->zstd)
        return !ZSTD_isError(ZSTD_decompressStream(unwrapper->zstd, out, in));
    gzip->next_in = (Bytef *)in->src + in->pos;
    gzip->avail_in = (uInt)(in->size - in->pos);
    gzip->next_out = out->dst;
    gzip->avail_out = (uInt)out->size;

    int status = inflate(gzip, Z_NO_FLUSH);

    in->pos = in->size - gzip->avail_in;
    out->pos = out->size - gzip->avail_out;
    if (status == Z_MEM_ERROR)
        out_of_memory();
    return status == Z_STREAM_END ? inflateReset(gzip) == Z_OK
                                  : status == Z_OK || status == Z_BUF_ERROR;
}

static bool worth_unwrapping(enum file_kind kind)
{
    return kind >= FILE_TAPE && kind <= FILE_GZIP;
}

/* Stops where the wrapping is cut or damaged, or as soon as the content proves to be foreign. */
static bool copy_unwrapped(const struct input_file *file, int to, struct error *err)
{
    struct unwrapper unwrapper = {0};
    uint8_t *packed = memory_alloc(2 * STEP_BYTES), *plain = packed + STEP_BYTES;
    ZSTD_inBuffer in = {packed};
    uint64_t offset = 0, written = 0;
    bool ok = true, more = true, output_full = false;

    if (file->kind == FILE_ZSTD)
        unwrapper.zstd = allocated(ZSTD_createDCtx());
    else if (inflateInit2(&unwrapper.gzip, MAX_WBITS + 16) != Z_OK)
        out_of_memory();
    while (ok && more) {
        ZSTD_outBuffer out = {plain, STEP_BYTES};

        if (in.pos == in.size && !output_full) {
            ssize_t got = read_at(file->fd, packed, STEP_BYTES, offset);

            if (got <= 0) {
                ok = got == 0 || fail_errno(err, errno, "cannot read it");
                break;
            }
            in = (ZSTD_inBuffer){packed, (size_t)got};
            offset += in.size;
        }
        more = unwrap_step(&unwrapper, &in, &out);
        output_full = out.pos == out.size;
        if (!written && out.pos >= CHUNK_HEADER_BYTES)
            more &= worth_unwrapping(file_kind_of((struct bytes){plain, CHUNK_HEADER_BYTES}));
        written += out.pos;
        ok = put_scratch(to, plain, out.pos, err);
    }
    ZSTD_freeDCtx(unwrapper.zstd);
    inflateEnd(&unwrapper.gzip);
    free(packed);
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
        bool ok = copy >= 0 && copy_unwrapped(file, copy, err) && identify(copy, &inner, err);

        if (!ok || !worth_unwrapping(inner)) {
            close_fd(&copy);
            return ok;
        }
        close_fd(&file->fd);
        file->fd = copy;
        file->kind = inner;
    }
    return true;
}

bool input_file_open(struct input_file *file, const char *path, bool interruptible,
                     struct error *err)
{
    bool standard = same_string(path, "-");

    *file = (struct input_file){
        .name = standard ? "standard input" : path,
        .fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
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

void input_file_close(struct input_file *file)
{
    close_fd(&file->fd);
}
