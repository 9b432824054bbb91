#include "record/target/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/text.h"

enum { MAX_FILE_BYTES = 32 << 20, MAX_DEPTH = 64 };

struct hierarchy {
    char *mount_point;
    char *root; /* the cgroup that is mounted there */
};

/* The first version's hierarchy takes the controller from the second's. */
static bool find_hierarchy(struct hierarchy *hierarchy)
{
    struct buffer text = {0};
    const char *mount_point = NULL, *root = NULL;

    read_file_at(AT_FDCWD, "/proc/self/mountinfo", MAX_FILE_BYTES, &text);
    for (char *rest = buffer_string(&text), *line; (line = strsep(&rest, "\n"));) {
        const char *type = strstr(line, " - "), *fields[5];

        if (!type || !((starts_with(type, " - cgroup2 ") && !mount_point) ||
                       (starts_with(type, " - cgroup ") && strstr(type, "perf_event"))))
            continue;
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = or_empty(strsep(&line, " "));
        root = fields[3];
        mount_point = fields[4];
    }
    if (mount_point)
        *hierarchy = (struct hierarchy){string_copy(mount_point), string_copy(root)};
    buffer_free(&text);
    return mount_point != NULL;
}

/* What follows `folder` in `path`: "" or "/...". NULL if `path` is not within it. */
static const char *path_within(const char *path, const char *folder)
{
    size_t length = same_string(folder, "/") ? 0 : strlen(folder);

    if (!path || strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length;
}

static char *join_paths(const char *parent, const char *child)
{
    child += strspn(child, "/");
    return string_printf("%s%s%s", parent, *child && !ends_with(parent, "/") ? "/" : "", child);
}

static bool locate(struct cgroup *cgroup, const struct hierarchy *hierarchy, const char *name,
                   struct error *err)
{
    cgroup->folder = realpath(name, NULL);
    if (!path_within(cgroup->folder, hierarchy->mount_point)) {
        const char *below_root = path_within(name, hierarchy->root);
        char *folder = join_paths(hierarchy->mount_point, below_root ? below_root : name);

        free(cgroup->folder);
        cgroup->folder = realpath(folder, NULL);
        free(folder);
    }

    const char *below_mount = path_within(cgroup->folder, hierarchy->mount_point);

    if (!below_mount) {
        error_set(err, 0, false, "there is no cgroup %s under %s", name, hierarchy->mount_point);
        return fail_advice(err, "/proc/PID/cgroup gives a process's cgroup, after \"0::\".");
    }
    cgroup->path = join_paths(hierarchy->root, below_mount);
    cgroup->fd = open(cgroup->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return cgroup->fd >= 0 || fail_errno(err, errno, "cannot open cgroup %s", cgroup->folder);
}

bool cgroup_open(struct cgroup *cgroup, const char *name, struct error *err)
{
    struct hierarchy hierarchy;

    if (!find_hierarchy(&hierarchy)) {
        error_set(err, 0, false, "no cgroup hierarchy with the perf_event controller is mounted");
        return fail_advice(err, "mount one with 'mount -t cgroup2 none /sys/fs/cgroup'.");
    }
    cgroup->fd = -1;

    bool ok = locate(cgroup, &hierarchy, name, err);

    if (!ok)
        cgroup_close(cgroup);
    free(hierarchy.mount_point);
    free(hierarchy.root);
    return ok;
}

void cgroup_copy(const struct cgroup *cgroup, struct cgroup *copy)
{
    if (cgroup->folder)
        *copy = (struct cgroup){string_copy(cgroup->folder), string_copy(cgroup->path),
                                fcntl(cgroup->fd, F_DUPFD_CLOEXEC, 0)};
}

void cgroup_close(struct cgroup *cgroup)
{
    if (cgroup->folder)
        close_fd(&cgroup->fd);
    free(cgroup->folder);
    free(cgroup->path);
    *cgroup = (struct cgroup){0};
}

bool cgroup_exists(const struct cgroup *cgroup)
{
    return faccessat(cgroup->fd, "cgroup.procs", F_OK, 0) == 0 || errno != ENOENT;
}

static void list_members(int fd, u32_array *pids)
{
    struct buffer text = {0};

    read_file_at(fd, "cgroup.procs", MAX_FILE_BYTES, &text);
    for (char *rest = buffer_string(&text), *line; (line = strsep(&rest, "\n"));) {
        uint32_t pid = (uint32_t)strtoul(line, NULL, 10);

        if (pid)
            array_push(pids, pid);
    }
    buffer_free(&text);
}

static void walk(int parent_fd, const char *name, const char *path, int depth, u32_array *pids,
                 struct tape_snapshot *ids)
{
    int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    struct stat status;

    if (!dir) {
        close_fd(&fd);
        return;
    }
    if (pids)
        list_members(fd, pids);
    if (ids && fstat(fd, &status) == 0)
        array_push(&ids->cgroups, (struct tape_cgroup){status.st_ino, string_copy(path)});
    for (const struct dirent *entry; depth < MAX_DEPTH && (entry = readdir(dir));) {
        if (entry->d_type != DT_DIR || same_string(entry->d_name, ".") ||
            same_string(entry->d_name, ".."))
            continue;

        char *child = join_paths(path, entry->d_name);

        walk(fd, entry->d_name, child, depth + 1, pids, ids);
        free(child);
    }
    closedir(dir);
}

void cgroup_list(const struct cgroup *cgroup, u32_array *pids, struct tape_snapshot *ids)
{
    if (cgroup->folder)
        walk(cgroup->fd, ".", cgroup->path, 0, pids, ids);
}

bool cgroup_read_cpu_time(const struct cgroup *cgroup, struct cpu_time *time)
{
    struct buffer text = {0};

    read_file_at(cgroup->fd, "cpu.stat", MAX_FILE_BYTES, &text);

    const char *user = strstr(buffer_string(&text), "\nuser_usec ");
    const char *system = strstr(buffer_string(&text), "\nsystem_usec ");
    bool found = user && system;

    if (found)
        *time = (struct cpu_time){strtoull(strchr(user, ' '), NULL, 10) * NS_PER_US,
                                  strtoull(strchr(system, ' '), NULL, 10) * NS_PER_US};
    buffer_free(&text);
    return found;
}
