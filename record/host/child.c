#include "record/host/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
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
enum { SLICE_MS = 25, PATIENCE_MS = 3000, HURRIED_PATIENCE_MS = 200, MAX_RUNNING_MS = 30000 };

void child_keep_only_as_input(int fd)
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
        child_keep_only_as_input(sockets[1]);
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

bool child_start_afresh(struct child *child, const char *name, struct error *err)
{
    const char *libraries = getenv("LD_LIBRARY_PATH");
    char *setting = libraries ? string_printf("LD_LIBRARY_PATH=%s", libraries) : NULL;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int sockets[2] = {-1, -1};
    int code = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) ? errno : 0;
    sigset_t all;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    code = code ?: posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
    code = code
               ?: posix_spawn(&child->pid, "/proc/self/exe", &actions, &attributes,
                              (char *[]){(char *)name, NULL}, (char *[]){setting, NULL});
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(setting);
    close_fd(&sockets[1]);
    child->socket = sockets[0];
    if (!code)
        return true;
    close_fd(&child->socket);
    child->pid = 0;
    return fail_errno(err, code, "cannot start %s", name);
}

static enum child_state child_state(const struct child *child)
{
    struct buffer stat = {0};
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/stat", child->pid);

    const char *name_end = read_file_at(AT_FDCWD, path, MAX_STAT_BYTES, &stat)
                               ? strrchr(buffer_string(&stat), ')')
                               : NULL;
    int letter = name_end && name_end[1] ? name_end[2] : 'S';

    buffer_free(&stat);
    if (letter == 'T' || letter == 't')
        return CHILD_STOPPED;
    return letter == 'R' ? CHILD_RUNNING : CHILD_ASLEEP;
}

bool child_await_word(const struct child *child, const _Atomic bool *hurry, enum child_state *state)
{
    struct pollfd word = {child->socket, POLLIN};

    for (unsigned asleep_ms = 0, running_ms = 0; poll(&word, 1, SLICE_MS) <= 0;) {
        *state = child_state(child);
        *(*state == CHILD_RUNNING ? &running_ms : &asleep_ms) += SLICE_MS;
        if (asleep_ms >= (*hurry ? HURRIED_PATIENCE_MS : PATIENCE_MS) ||
            running_ms >= MAX_RUNNING_MS)
            return false;
    }
    return true;
}

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

bool send_token(int socket, char token, int fd)
{
    union descriptor_space space = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){&token, 1}, .msg_iovlen = 1};

    if (fd >= 0) {
        memcpy(CMSG_DATA(&space.header), &fd, sizeof fd);
        message.msg_control = &space;
        message.msg_controllen = sizeof space;
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

bool receive_token(int socket, char *token, int *fd)
{
    union descriptor_space space = {0};
    char received = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&received, 1},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = sizeof space};
    bool ok = recvmsg(socket, &message, MSG_CMSG_CLOEXEC) == 1;

    *token = received;
    *fd = -1;
    if (ok && message.msg_controllen && space.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&space.header), sizeof *fd);
    return ok;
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
