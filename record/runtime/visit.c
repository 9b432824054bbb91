#include "record/runtime/visit.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "record/target/proc.h"
#include "record/target/root_path.h"

#define MAX_ENVIRONMENT_BYTES (64 * MIB)

bool visit_begin(struct visit *visit, uint32_t pid, uint64_t start_ticks, struct error *err)
{
    struct process_stat stat;
    char path[32];

    snprintf(path, sizeof path, "/proc/%u", pid);
    visit->process_folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (visit->process_folder < 0 || !proc_read_stat(pid, &stat) ||
        stat.start_ticks != start_ticks || !owner_read(visit->process_folder, pid, &visit->owner))
        return fail(err, "it has exited");
    visit->started_ns = stat.started_ns;
    return true;
}

char *visit_variable(const struct visit *visit, const char *name)
{
    struct buffer all = {0};
    char *value = NULL;

    read_file_at(visit->process_folder, "environ", MAX_ENVIRONMENT_BYTES, &all);
    for (const char *entry = buffer_string(&all), *end = entry + all.size; entry < end && !value;
         entry += strlen(entry) + 1)
        if (starts_with(entry, name) && entry[strlen(name)] == '=')
            value = string_copy(entry + strlen(name) + 1);
    buffer_free(&all);
    return value;
}

bool visit_enter(const struct visit *visit, const char *folder, struct error *err)
{
    int root = openat(visit->process_folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int place = root < 0 ? -1 : root_path_open(root, folder, true);
    uid_t uid = visit->owner.uids[1];
    gid_t gid = visit->owner.effective_gid;

    if (place < 0 || fchdir(place) != 0)
        return fail_errno(err, errno, "cannot enter its %s", folder);
    if ((geteuid() != uid || getegid() != gid) &&
        (setgroups(0, NULL) != 0 || setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0))
        return fail_errno(err, errno, "cannot become its user, %u", uid);
    /* This process has a copy of the recorder's memory, which that user must not read. */
    prctl(PR_SET_DUMPABLE, 0);
    return true;
}

int visit_connect(const struct visit *visit, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer;
    struct stat status;
    socklen_t size = sizeof peer;

    if (lstat(name, &status) != 0 || !S_ISSOCK(status.st_mode))
        return -1;

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    if (fd >= 0 && (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
                    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
                    (uint32_t)peer.pid != visit->owner.pid))
        close_fd(&fd);
    return fd;
}
