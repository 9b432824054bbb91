#include "record/bundle/access/courier.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "record/bundle/access/child.h"
#include "record/bundle/access/errand.h"

enum {
    READ_AHEAD_BYTES = 32 << 10, /* on a busy host, each errand waits twice for a CPU */
    SLICE_MS = 25,
    PATIENCE_MS = 3000,
    URGENT_PATIENCE_MS = 200,
    MAX_HANGS = 64, /* each may leave a process that cannot be killed */
};

struct courier {
    struct child child;
    struct errand *errand; /* one for each child, since a hung one may still write to it */
    uint32_t generation;   /* from 1; counts the children */
    bool (*is_urgent)(void *context);
    void *context;
};

struct courier *courier_new(bool (*is_urgent)(void *context), void *context)
{
    struct courier *courier = NEW(struct courier);

    *courier = (struct courier){.generation = 1, .is_urgent = is_urgent, .context = context};
    return courier;
}

static void dismiss_child(struct courier *courier)
{
    child_end(&courier->child);
    if (courier->errand)
        munmap(courier->errand, sizeof *courier->errand);
    courier->errand = NULL;
}

void courier_free(struct courier *courier)
{
    if (courier)
        dismiss_child(courier);
    free(courier);
}

static bool hire_child(struct courier *courier, struct error *err)
{
    if (courier->generation > MAX_HANGS)
        return fail(err, "no more files are read after %d of them hung", MAX_HANGS);

    void *shared = mmap(NULL, sizeof *courier->errand, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED)
        return fail_errno(err, errno, "cannot start a child process");
    courier->errand = shared;
    if (child_start(&courier->child, "ringtape-files", errand_serve, shared, err))
        return true;
    dismiss_child(courier);
    return false;
}

/* Only time that the child spends asleep counts, so a busy host does not look like a hung mount. */
static bool await_answer(struct courier *courier)
{
    struct pollfd answer = {courier->child.socket, POLLIN};
    char token = 0;

    if (send(answer.fd, &token, 1, MSG_NOSIGNAL) != 1)
        return false;
    for (unsigned asleep_ms = 0; poll(&answer, 1, SLICE_MS) <= 0;) {
        bool urgent = courier->is_urgent && courier->is_urgent(courier->context);

        asleep_ms += child_is_asleep(&courier->child) ? SLICE_MS : 0;
        if (asleep_ms >= (urgent ? URGENT_PATIENCE_MS : PATIENCE_MS))
            return false;
    }
    return recv(answer.fd, &token, 1, 0) == 1;
}

static bool fail_as(int code, const char *cause, struct error *err)
{
    error_set(err, 0, false, "%s", cause);
    err->code = code;
    return false;
}

static bool run_errand(struct courier *courier, enum errand_kind kind, struct error *err)
{
    courier->errand->kind = kind;
    if (!await_answer(courier)) {
        dismiss_child(courier);
        courier->generation++;
        return fail_as(ETIMEDOUT, "its file system does not answer", err);
    }

    int code = courier->errand->code;

    if (code == ERRAND_NOT_REGULAR)
        return fail(err, "it is not a regular file");
    if (code == ERRAND_CUT_SHORT)
        return fail(err, "it was cut short");
    return !code || fail_as(code, strerror(code), err);
}

bool courier_holds(const struct courier *courier, const struct held_file *file)
{
    return file->generation == courier->generation;
}

static bool address_errand(struct courier *courier, const struct held_file *file, struct error *err)
{
    if (!courier_holds(courier, file))
        return fail_as(EBADF, "it was closed when another file hung", err);
    courier->errand->fd = file->fd;
    courier->errand->status = file->status;
    return true;
}

static bool open_by(struct courier *courier, enum errand_kind kind, const char *root,
                    const char *path, struct held_file *file, struct error *err)
{
    if (!courier->errand && !hire_child(courier, err))
        return false;

    struct errand *errand = courier->errand;

    snprintf(errand->root, sizeof errand->root, "%s", root);
    if (snprintf(errand->path, sizeof errand->path, "%s", path) >= (int)sizeof errand->path)
        return fail_as(ENAMETOOLONG, strerror(ENAMETOOLONG), err);
    if (!run_errand(courier, kind, err))
        return false;
    *file = (struct held_file){courier->generation, errand->fd, errand->status};
    return true;
}

bool courier_open(struct courier *courier, const char *root, const char *path,
                  struct held_file *file, struct error *err)
{
    return open_by(courier, ERRAND_OPEN, root, path, file, err);
}

bool courier_open_folder(struct courier *courier, const char *root, const char *path,
                         struct held_file *folder, struct error *err)
{
    return open_by(courier, ERRAND_OPEN_FOLDER, root, path, folder, err);
}

bool courier_open_in(struct courier *courier, const struct held_file *folder, const char *name,
                     struct held_file *file, struct error *err)
{
    return address_errand(courier, folder, err) &&
           open_by(courier, ERRAND_OPEN_IN, "", name, file, err);
}

bool courier_open_proc_link(struct courier *courier, const char *link, struct held_file *file,
                            struct error *err)
{
    return open_by(courier, ERRAND_OPEN_PROC_LINK, "", link, file, err);
}

bool courier_stat(struct courier *courier, struct held_file *file, struct error *err)
{
    if (!address_errand(courier, file, err) || !run_errand(courier, ERRAND_STAT, err))
        return false;
    file->status = courier->errand->status;
    return true;
}

void courier_share_lock(struct courier *courier, const struct held_file *file)
{
    struct error ignored;

    if (address_errand(courier, file, &ignored))
        run_errand(courier, ERRAND_SHARE_LOCK, &ignored);
}

/* The data of the last errand, if that was a read. Any other kind makes the next read a fresh one.
 */
static bool has_just_read(const struct courier *courier, const struct held_file *file,
                          uint64_t offset, size_t size)
{
    const struct errand *last = courier->errand;

    return courier_holds(courier, file) && last->kind == ERRAND_READ && !last->code &&
           last->fd == file->fd && offset >= last->offset &&
           offset + size <= last->offset + last->size;
}

bool courier_read(struct courier *courier, const struct held_file *file, uint64_t offset,
                  size_t size, struct bytes *bytes, struct error *err)
{
    if (size > COURIER_MAX_READ_BYTES)
        return fail(err, "cannot read %s at once", format_size(size).text);
    if (!has_just_read(courier, file, offset, size)) {
        uint64_t rest = MAX(file->status.size, offset) - offset;

        if (!address_errand(courier, file, err))
            return false;
        courier->errand->offset = offset;
        courier->errand->size = MAX(size, MIN(rest, READ_AHEAD_BYTES));
        if (!run_errand(courier, ERRAND_READ, err))
            return false;
    }
    *bytes = (struct bytes){courier->errand->data + (offset - courier->errand->offset), size};
    return true;
}

void courier_close(struct courier *courier, struct held_file *file)
{
    struct error ignored;

    if (address_errand(courier, file, &ignored))
        run_errand(courier, ERRAND_CLOSE, &ignored);
    file->generation = 0;
}

uint64_t file_time_on_tape(int64_t since_epoch_ns)
{
    int64_t age_ns = (int64_t)clock_ns(CLOCK_REALTIME) - since_epoch_ns;
    uint64_t now = now_ns();

    return age_ns > (int64_t)now ? 0 : now - (uint64_t)age_ns;
}

uint64_t file_time_step_ns(void)
{
    struct timespec step = {0};

    clock_getres(CLOCK_REALTIME_COARSE, &step);
    return (uint64_t)step.tv_nsec;
}
