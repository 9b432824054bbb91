#include "record/runtime/jvm/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "record/target/proc.h"
#include "record/target/root_path.h"

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif

#define MAX_PROC_FILE_BYTES (64 * MIB)
/* A JVM has its signal handlers in place by this age. */
#define STARTUP_NS (3 * NS_PER_S)
/*
 * A JVM that is still starting ignores the signal, and one that will not listen prints its threads.
 */
#define FIRST_RESEND_NS (500 * NS_PER_MS)

enum { POLL_US = 5000, RESEND_FACTOR = 3 };

static bool proc_file_has(int folder, const char *name, const char *text)
{
    struct buffer content = {0};
    bool found = read_file_at(folder, name, MAX_PROC_FILE_BYTES, &content) && content.size &&
                 memmem(content.data, content.size, text, strlen(text));

    buffer_free(&content);
    return found;
}

static bool check_is_hotspot(int folder, struct error *err)
{
    if (!proc_file_has(folder, "maps", "/libjvm.so"))
        return fail(err, "it does not map libjvm.so, or its mappings may not be read");
    if (proc_file_has(folder, "maps", "/libj9vm"))
        return fail(err, "it is OpenJ9, and only HotSpot can be asked");
    if (proc_file_has(folder, "cmdline", "-XX:+DisableAttachMechanism") ||
        proc_file_has(folder, "environ", "-XX:+DisableAttachMechanism"))
        return fail(err, "it runs with -XX:+DisableAttachMechanism");
    return true;
}

static bool move_in(int folder, const struct owner *owner, struct error *err)
{
    int root = openat(folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int tmp = root < 0 ? -1 : root_path_open(root, "/tmp", true);
    uid_t uid = owner->uids[1];
    gid_t gid = owner->effective_gid;

    if (tmp < 0 || fchdir(tmp) != 0)
        return fail_errno(err, errno, "cannot enter its /tmp");
    if ((geteuid() != uid || getegid() != gid) &&
        (setgroups(0, NULL) != 0 || setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0))
        return fail_errno(err, errno, "cannot become its user, %u", uid);
    /* This process has a copy of the recorder's memory, which that user must not read. */
    prctl(PR_SET_DUMPABLE, 0);
    return true;
}

/* -1 unless it is the JVM itself that listens, since anyone can make a socket in /tmp. */
static int connect_to(const struct hotspot *jvm)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer;
    struct stat status;
    socklen_t size = sizeof peer;

    if (lstat(jvm->socket_name, &status) != 0 || !S_ISSOCK(status.st_mode))
        return -1;

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    memcpy(address.sun_path, jvm->socket_name, sizeof jvm->socket_name);
    if (fd >= 0 && (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
                    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
                    (uint32_t)peer.pid != jvm->owner.pid))
        close_fd(&fd);
    return fd;
}

/* A JVM drops a connection that says nothing. */
static bool is_listening(const struct hotspot *jvm)
{
    int fd = connect_to(jvm);
    bool listening = fd >= 0;

    close_fd(&fd);
    return listening;
}

static bool catches_quit(int folder, uint32_t pid)
{
    struct owner now;

    return owner_read(folder, pid, &now) && (now.caught_signals >> (SIGQUIT - 1) & 1);
}

static bool await_handler(const struct hotspot *jvm, int folder, uint64_t started_ns,
                          struct error *err)
{
    for (; !catches_quit(folder, jvm->owner.pid); usleep(POLL_US))
        if (now_ns() > started_ns + STARTUP_NS)
            return fail(err, "it does not catch SIGQUIT, which attaching needs");
    return true;
}

/* Through the folder, the signal cannot reach a later process with the same pid. */
static bool send_quit(int folder, uint32_t pid)
{
    return syscall(SYS_pidfd_send_signal, folder, SIGQUIT, NULL, 0) == 0 ||
           ((errno == ENOSYS || errno == EPERM) && kill((pid_t)pid, SIGQUIT) == 0);
}

static bool signal_until_listening(const struct hotspot *jvm, int folder, struct error *err)
{
    uint64_t signal_ns = 0, pause_ns = FIRST_RESEND_NS;

    for (; !is_listening(jvm); usleep(POLL_US)) {
        if (now_ns() > jvm->deadline_ns)
            return fail(err, "it did not start to listen within %s",
                        format_duration(JVM_PATIENCE_NS).text);
        if (now_ns() < signal_ns)
            continue;
        if (!catches_quit(folder, jvm->owner.pid) || !send_quit(folder, jvm->owner.pid))
            return fail(err, "it cannot be sent SIGQUIT");
        signal_ns = now_ns() + pause_ns;
        pause_ns *= RESEND_FACTOR;
    }
    return true;
}

/* With this file in place, SIGQUIT starts the listener instead of printing every thread. */
static bool start_listener(const struct hotspot *jvm, int folder, struct error *err)
{
    char trigger[32];

    snprintf(trigger, sizeof trigger, ".attach_pid%u", jvm->owner.inner_pid);
    unlink(trigger);

    int fd = open(trigger, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_errno(err, errno, "cannot create /tmp/%s", trigger);
    close(fd);

    bool ok = signal_until_listening(jvm, folder, err);

    unlink(trigger);
    return ok;
}

bool hotspot_attach(struct hotspot *jvm, uint32_t pid, uint64_t start_ticks, struct error *err)
{
    struct process_stat stat;
    char path[32];

    snprintf(path, sizeof path, "/proc/%u", pid);

    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0 || !proc_read_stat(pid, &stat) || stat.start_ticks != start_ticks ||
        !owner_read(folder, pid, &jvm->owner))
        return fail(err, "it has exited");
    snprintf(jvm->socket_name, sizeof jvm->socket_name, ".java_pid%u", jvm->owner.inner_pid);
    jvm->deadline_ns = now_ns() + JVM_PATIENCE_NS;
    return check_is_hotspot(folder, err) && move_in(folder, &jvm->owner, err) &&
           (is_listening(jvm) ||
            (await_handler(jvm, folder, stat.started_ns, err) && start_listener(jvm, folder, err)));
}

/* Reads to the end, which comes when the command is done, and keeps the start. */
static bool read_reply(int fd, uint64_t deadline_ns, struct hotspot_reply *reply)
{
    struct pollfd ready = {fd, POLLIN};
    char text[sizeof reply->text], block[4096], *rest;
    size_t kept = 0;
    ssize_t got;

    do {
        uint64_t now = now_ns();

        if (now > deadline_ns || poll(&ready, 1, (int)((deadline_ns - now) / NS_PER_MS)) <= 0 ||
            (got = read(fd, block, sizeof block)) < 0)
            return false;

        size_t taken = MIN((size_t)got, sizeof text - 1 - kept);

        memcpy(text + kept, block, taken);
        kept += taken;
    } while (got > 0);
    text[kept] = '\0';
    reply->status = strtol(text, &rest, 10);
    rest += strspn(rest, "\n");
    snprintf(reply->text, sizeof reply->text, "%.*s", (int)strcspn(rest, "\n"), rest);
    return kept > 0;
}

bool hotspot_command(const struct hotspot *jvm, const char *const words[4],
                     struct hotspot_reply *reply, struct error *err)
{
    static const char version[] = "1";
    struct buffer request = {0};
    int fd = connect_to(jvm);

    buffer_put(&request, version, sizeof version);
    for (size_t i = 0; i < 4; i++)
        buffer_put(&request, words[i], strlen(words[i]) + 1);

    bool ok = fd >= 0 && write_all(fd, request.data, request.size) &&
              read_reply(fd, jvm->deadline_ns, reply);

    buffer_free(&request);
    close_fd(&fd);
    return ok || fail(err, "it did not answer '%s %s'", words[0], words[1]);
}
