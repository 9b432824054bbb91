#include "record/bundle/access/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/support/file.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum { MAX_STAT_BYTES = 4096, MAX_DESCRIPTORS = 1 << 20, REAP_TRIES = 100, REAP_PAUSE_US = 200 };

static void keep_only_as_input(int fd)
{
    struct rlimit limit = {0};

    dup2(fd, STDIN_FILENO);
    getrlimit(RLIMIT_NOFILE, &limit);
    if (syscall(SYS_close_range, STDIN_FILENO + 1, ~0U, 0) != 0)
        for (int other = STDIN_FILENO + 1; other < (int)MIN(limit.rlim_cur, MAX_DESCRIPTORS);
             other++)
            close(other);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

bool child_start(struct child *child, const char *name, void (*work)(void *context, int socket),
                 void *context, struct error *err)
{
    int sockets[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail_errno(err, errno, "cannot start a child process");

    pid_t pid = fork();
    int code = errno;

    if (pid == 0) {
        sigset_t all;

        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, name);
        keep_only_as_input(sockets[1]);
        work(context, STDIN_FILENO);
        _exit(0);
    }
    close(sockets[1]);
    if (pid < 0) {
        close(sockets[0]);
        return fail_errno(err, code, "cannot start a child process");
    }
    *child = (struct child){pid, sockets[0]};
    return true;
}

bool child_is_asleep(const struct child *child)
{
    struct buffer stat = {0};
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/stat", child->pid);

    const char *name_end = read_file_at(AT_FDCWD, path, MAX_STAT_BYTES, &stat)
                               ? strrchr(buffer_string(&stat), ')')
                               : NULL;
    bool asleep = !name_end || !name_end[1] || !strchr("RTt", name_end[2]);

    buffer_free(&stat);
    return asleep;
}

void child_end(struct child *child)
{
    if (!child->pid)
        return;
    kill(child->pid, SIGKILL);
    close(child->socket);
    for (int i = 0; i < REAP_TRIES && waitpid(child->pid, NULL, WNOHANG) == 0; i++)
        usleep(REAP_PAUSE_US);
    *child = (struct child){0};
}
