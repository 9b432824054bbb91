#include "record/target/root_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/support/text.h"

#ifndef SYS_openat2
#define SYS_openat2 437
#endif

/* From linux/openat2.h, which older systems lack. */
enum { NO_MAGIC_LINKS = 0x02, IN_ROOT = 0x10 };

enum { MAX_LINKS = 40, MAX_DEPTH = 128 };

/* ".." goes back along the way that was taken, so a folder that moves meanwhile leads nowhere. */
struct walk {
    int steps[MAX_DEPTH + 1]; /* the first is the root */
    size_t depth;
    unsigned links;
    char path[PATH_MAX];
    char *rest;
};

static void walk_back_to(struct walk *walk, size_t depth)
{
    while (walk->depth > depth)
        close(walk->steps[walk->depth--]);
}

/*
 * Puts the target of the last step in that step's place. Returns 0 or an errno, as does the next.
 */
static int follow_link(struct walk *walk)
{
    char target[PATH_MAX], joined[PATH_MAX];
    ssize_t length = readlinkat(walk->steps[walk->depth], "", target, sizeof target);

    if (length <= 0)
        return length ? errno : ENOENT;
    if (++walk->links > MAX_LINKS)
        return ELOOP;
    if (snprintf(joined, sizeof joined, "%.*s%s%s", (int)length, target, walk->rest ? "/" : "",
                 or_empty(walk->rest)) >= (int)sizeof joined)
        return ENAMETOOLONG;
    walk_back_to(walk, target[0] == '/' ? 0 : walk->depth - 1);
    walk->rest = memcpy(walk->path, joined, strlen(joined) + 1);
    return 0;
}

static int step(struct walk *walk, const char *name, bool follow)
{
    struct stat status;

    if (!*name || same_string(name, "."))
        return 0;
    if (same_string(name, "..")) {
        walk_back_to(walk, walk->depth ? walk->depth - 1 : 0);
        return 0;
    }
    if (walk->depth == MAX_DEPTH)
        return ENAMETOOLONG;

    int fd = openat(walk->steps[walk->depth], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return errno;
    walk->steps[++walk->depth] = fd;
    if (fstat(fd, &status) != 0)
        return errno;
    if (S_ISLNK(status.st_mode) && follow)
        return follow_link(walk);
    return walk->rest && !S_ISDIR(status.st_mode) ? ENOTDIR : 0;
}

int root_path_walk(int root, const char *path, bool follow_last)
{
    struct walk walk = {.steps = {root}};
    int code = snprintf(walk.path, PATH_MAX, "%s", path) < PATH_MAX ? 0 : ENAMETOOLONG, fd = -1;

    for (walk.rest = walk.path; !code && walk.rest;) {
        const char *name = strsep(&walk.rest, "/");

        code = step(&walk, name, follow_last || walk.rest);
    }
    if (!code && (fd = fcntl(walk.steps[walk.depth], F_DUPFD_CLOEXEC, 0)) < 0)
        code = errno;
    walk_back_to(&walk, 0);
    errno = code;
    return fd;
}

int root_path_open(int root, const char *path, bool follow_last)
{
    struct {
        uint64_t flags, mode, resolve;
    } how = {O_PATH | O_CLOEXEC | (follow_last ? 0 : O_NOFOLLOW), 0, IN_ROOT | NO_MAGIC_LINKS};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);

    /* Seccomp filters answer EPERM, and EAGAIN means that something was renamed meanwhile. */
    if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        return root_path_walk(root, path, follow_last);
    return fd;
}
