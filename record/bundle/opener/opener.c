#include "record/bundle/opener/opener.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "record/bundle/opener/request.h"
#include "record/host/child.h"

enum { MAX_HANGS = 64 }; /* each may leave a process that cannot be killed */

struct opener {
    struct child child;
    struct opener_request *request; /* one for each child, since a hung one may still write to it */
    uint32_t generation;            /* from 1; counts the children */
    const _Atomic bool *hurry;
};

struct opener *opener_new(const _Atomic bool *hurry)
{
    struct opener *opener = NEW(struct opener);

    *opener = (struct opener){.generation = 1, .hurry = hurry};
    return opener;
}

static void end_child(struct opener *opener)
{
    child_end(&opener->child);
    if (opener->request)
        munmap(opener->request, sizeof *opener->request);
    opener->request = NULL;
}

void opener_free(struct opener *opener)
{
    if (opener)
        end_child(opener);
    free(opener);
}

static bool start_child(struct opener *opener, struct error *err)
{
    if (opener->generation > MAX_HANGS)
        return fail(err, "no more files are read after %d of them hung", MAX_HANGS);

    void *shared = mmap(NULL, sizeof *opener->request, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED)
        return fail_errno(err, errno, "cannot start a child process");
    opener->request = shared;
    if (child_start(&opener->child, "ringtape-opener", opener_serve, shared, err))
        return true;
    end_child(opener);
    return false;
}

static bool await_answer(struct opener *opener, int fd)
{
    int socket = opener->child.socket;
    char token = 0;

    return send_token(socket, token, fd) &&
           child_await_word(&opener->child, opener->hurry, &(enum child_state){0}) &&
           recv(socket, &token, 1, 0) == 1;
}

static bool fail_as(int code, const char *cause, struct error *err)
{
    error_set(err, 0, false, "%s", cause);
    err->code = code;
    return false;
}

/* `fd` goes along, unless it is -1. */
static bool run_request(struct opener *opener, enum opener_action action, int fd, struct error *err)
{
    opener->request->action = action;
    if (!await_answer(opener, fd)) {
        end_child(opener);
        opener->generation++;
        return fail_as(ETIMEDOUT, "its file system does not answer", err);
    }

    int code = opener->request->code;

    if (code == OPENER_NOT_REGULAR)
        return fail(err, "it is not a regular file");
    return !code || fail_as(code, strerror(code), err);
}

bool opener_holds(const struct opener *opener, const struct held_file *file)
{
    return file->generation == opener->generation;
}

static bool address_request(struct opener *opener, const struct held_file *file, struct error *err)
{
    if (!opener_holds(opener, file))
        return fail_as(EBADF, "it was closed when another file hung", err);
    opener->request->fd = file->fd;
    opener->request->status = file->status;
    return true;
}

static bool open_by(struct opener *opener, enum opener_action action, const char *root,
                    const char *path, struct held_file *file, struct error *err)
{
    if (!opener->request && !start_child(opener, err))
        return false;

    struct opener_request *request = opener->request;

    snprintf(request->root, sizeof request->root, "%s", root);
    if (snprintf(request->path, sizeof request->path, "%s", path) >= (int)sizeof request->path)
        return fail_as(ENAMETOOLONG, strerror(ENAMETOOLONG), err);
    if (!run_request(opener, action, -1, err))
        return false;
    *file = (struct held_file){opener->generation, request->fd, request->status};
    return true;
}

bool opener_open(struct opener *opener, const char *root, const char *path, struct held_file *file,
                 struct error *err)
{
    return open_by(opener, OPENER_OPEN, root, path, file, err);
}

bool opener_open_folder(struct opener *opener, const char *root, const char *path,
                        struct held_file *folder, struct error *err)
{
    return open_by(opener, OPENER_OPEN_FOLDER, root, path, folder, err);
}

bool opener_open_in(struct opener *opener, const struct held_file *folder, const char *name,
                    struct held_file *file, struct error *err)
{
    return address_request(opener, folder, err) &&
           open_by(opener, OPENER_OPEN_IN, "", name, file, err);
}

bool opener_open_proc_link(struct opener *opener, const char *link, struct held_file *file,
                           struct error *err)
{
    return open_by(opener, OPENER_OPEN_PROC_LINK, "", link, file, err);
}

bool opener_stat(struct opener *opener, struct held_file *file, struct error *err)
{
    if (!address_request(opener, file, err) || !run_request(opener, OPENER_STAT, -1, err))
        return false;
    file->status = opener->request->status;
    return true;
}

void opener_share_lock(struct opener *opener, const struct held_file *file)
{
    struct error ignored;

    if (address_request(opener, file, &ignored))
        run_request(opener, OPENER_SHARE_LOCK, -1, &ignored);
}

bool opener_hand_over(struct opener *opener, const struct held_file *file, int socket, char token,
                      struct error *err)
{
    if (!address_request(opener, file, err))
        return false;
    opener->request->token = token;
    return run_request(opener, OPENER_HAND_OVER, socket, err);
}

void opener_remove_in(struct opener *opener, const struct held_file *folder, const char *pattern,
                      uint32_t owner, uint64_t since_ns)
{
    struct error ignored;

    if (!address_request(opener, folder, &ignored))
        return;
    snprintf(opener->request->path, sizeof opener->request->path, "%s", pattern);
    opener->request->status.owner = owner;
    opener->request->status.modified_ns =
        (int64_t)(clock_ns(CLOCK_REALTIME) - (now_ns() - since_ns) - file_time_step_ns());
    run_request(opener, OPENER_REMOVE_IN, -1, &ignored);
}

void opener_close(struct opener *opener, struct held_file *file)
{
    struct error ignored;

    if (address_request(opener, file, &ignored))
        run_request(opener, OPENER_CLOSE, -1, &ignored);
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
