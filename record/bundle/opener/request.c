#include "record/bundle/opener/request.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "format/support/file.h"
#include "record/host/child.h"
#include "record/target/root_path.h"

enum { STAT_BLOCK_BYTES = 512 };

/* Their files look regular, but opening or reading one can have effects. */
static bool is_kernel_interface(const struct statfs *system)
{
    static const uint32_t types[] = {PROC_SUPER_MAGIC,    SYSFS_MAGIC,      DEBUGFS_MAGIC,
                                     TRACEFS_MAGIC,       SECURITYFS_MAGIC, CGROUP_SUPER_MAGIC,
                                     CGROUP2_SUPER_MAGIC, EFIVARFS_MAGIC,   BPF_FS_MAGIC};

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)system->f_type == types[i])
            return true;
    return false;
}

static int64_t timespec_ns(struct timespec time)
{
    const int64_t limit_s = INT64_MAX / (int64_t)NS_PER_S - 1;

    return MAX(0, MIN(time.tv_sec, limit_s)) * (int64_t)NS_PER_S + time.tv_nsec;
}

/* These return what goes in a request's `code`. */

static int read_status(int fd, struct file_status *status)
{
    struct stat file;

    if (fstat(fd, &file) != 0)
        return errno;
    if (!S_ISREG(file.st_mode))
        return OPENER_NOT_REGULAR;
    status->major = major(file.st_dev);
    status->minor = minor(file.st_dev);
    status->inode = file.st_ino;
    status->size = status->solid_size = (uint64_t)file.st_size;
    status->owner = file.st_uid;
    status->links = (uint32_t)file.st_nlink;
    status->modified_ns = timespec_ns(file.st_mtim);
    status->changed_ns = timespec_ns(file.st_ctim);
    /* Looking for holes is slow on some file systems, so it is done only on suspicion. */
    if ((uint64_t)file.st_blocks * STAT_BLOCK_BYTES + MIB < status->size) {
        off_t hole = lseek(fd, 0, SEEK_HOLE);

        if (hole >= 0)
            status->solid_size = MIN(status->size, (uint64_t)hole);
    }
    return 0;
}

static int64_t creation_time_ns(int fd)
{
    struct statx file;

    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &file) != 0 || !(file.stx_mask & STATX_BTIME))
        return 0;
    return timespec_ns((struct timespec){file.stx_btime.tv_sec, file.stx_btime.tv_nsec});
}

static int reopen_if_regular(int place, struct opener_request *request)
{
    struct statfs system;
    char link[64];
    int code = read_status(place, &request->status);

    if (code)
        return code;
    if (fstatfs(place, &system) != 0)
        return errno;
    if (is_kernel_interface(&system))
        return OPENER_NOT_REGULAR;
    request->status.created_ns = creation_time_ns(place);
    request->status.on_overlay = system.f_type == OVERLAYFS_SUPER_MAGIC;
    request->status.device_differs =
        request->status.on_overlay || (uint32_t)system.f_type == BTRFS_SUPER_MAGIC;
    snprintf(link, sizeof link, "/proc/self/fd/%d", place);
    /* Without O_NONBLOCK, the open would wait for whoever holds a lease. */
    request->fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (request->fd < 0)
        return errno;
    /* Holes cannot be looked for through `place`. */
    code = read_status(request->fd, &request->status);
    if (code)
        close_fd(&request->fd);
    return code;
}

static int open_regular(int place, struct opener_request *request)
{
    if (place < 0)
        return errno;

    int code = reopen_if_regular(place, request);

    close(place);
    return code;
}

static int find_in_root(const struct opener_request *request)
{
    int root = open(request->root, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (root < 0)
        return -1;

    int place = root_path_open(root, request->path, true), code = errno;

    close(root);
    errno = code;
    return place;
}

static void remove_if_as_stated(const struct opener_request *request, const char *name)
{
    struct stat file;

    if (fstatat(request->fd, name, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(file.st_mode) &&
        file.st_uid == request->status.owner &&
        timespec_ns(file.st_mtim) >= request->status.modified_ns)
        unlinkat(request->fd, name, 0);
}

static int remove_matches(const struct opener_request *request)
{
    if (!strchr(request->path, '*')) {
        remove_if_as_stated(request, request->path);
        return 0;
    }

    int fd = openat(request->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    if (!folder)
        return errno;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fnmatch(request->path, entry->d_name, 0) == 0)
            remove_if_as_stated(request, entry->d_name);
    closedir(folder);
    return 0;
}

static int run(struct opener_request *request, int given_socket)
{
    switch (request->action) {
    case OPENER_OPEN:
        return open_regular(find_in_root(request), request);
    case OPENER_OPEN_FOLDER:
        request->fd = find_in_root(request);
        return request->fd < 0 ? errno : 0;
    case OPENER_OPEN_IN:
        return open_regular(openat(request->fd, request->path, O_PATH | O_NOFOLLOW | O_CLOEXEC),
                            request);
    case OPENER_OPEN_PROC_LINK:
        return open_regular(open(request->path, O_PATH | O_CLOEXEC), request);
    case OPENER_STAT:
        return read_status(request->fd, &request->status);
    case OPENER_SHARE_LOCK:
        return flock(request->fd, LOCK_SH | LOCK_NB) == 0 ? 0 : errno;
    case OPENER_HAND_OVER:
        return send_token(given_socket, request->token, request->fd) ? 0 : errno;
    case OPENER_REMOVE_IN:
        return remove_matches(request);
    case OPENER_CLOSE:
        return close(request->fd) == 0 ? 0 : errno;
    }
    return EINVAL;
}

void opener_serve(void *request, int socket)
{
    char token;

    for (int given_socket; receive_token(socket, &token, &given_socket);) {
        ((struct opener_request *)request)->code = run(request, given_socket);
        close_fd(&given_socket);
        if (write(socket, &token, 1) != 1)
            return;
    }
}
