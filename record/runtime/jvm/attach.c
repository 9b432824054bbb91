#include "record/runtime/jvm/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/text.h"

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

/* A JVM drops a connection that says nothing. */
static bool is_listening(const struct hotspot *jvm)
{
    int fd = visit_connect(&jvm->visit, jvm->socket_name);
    bool listening = fd >= 0;

    close_fd(&fd);
    return listening;
}

static bool catches_quit(const struct visit *visit)
{
    struct owner now;

    return owner_read(visit->process_folder, visit->owner.pid, &now) &&
           (now.caught_signals >> (SIGQUIT - 1) & 1);
}

static bool await_handler(const struct hotspot *jvm, struct error *err)
{
    for (; !catches_quit(&jvm->visit); usleep(POLL_US))
        if (now_ns() > jvm->visit.started_ns + STARTUP_NS)
            return fail(err, "it does not catch SIGQUIT, which attaching needs");
    return true;
}

/* Through the folder, the signal cannot reach a later process with the same pid. */
static bool send_quit(const struct visit *visit)
{
    return syscall(SYS_pidfd_send_signal, visit->process_folder, SIGQUIT, NULL, 0) == 0 ||
           ((errno == ENOSYS || errno == EPERM) && kill((pid_t)visit->owner.pid, SIGQUIT) == 0);
}

static bool signal_until_listening(const struct hotspot *jvm, struct error *err)
{
    uint64_t signal_ns = 0, pause_ns = FIRST_RESEND_NS;

    for (; !is_listening(jvm); usleep(POLL_US)) {
        if (now_ns() > jvm->deadline_ns)
            return fail(err, "it did not start to listen within %s",
                        format_duration(JVM_PATIENCE_NS).text);
        if (now_ns() < signal_ns)
            continue;
        if (!catches_quit(&jvm->visit) || !send_quit(&jvm->visit))
            return fail(err, "it cannot be sent SIGQUIT");
        signal_ns = now_ns() + pause_ns;
        pause_ns *= RESEND_FACTOR;
    }
    return true;
}

/* With the trigger in place, SIGQUIT starts the listener instead of printing every thread. */
static bool start_listener(const struct hotspot *jvm, const char *trigger, struct error *err)
{
    unlink(trigger);

    int fd = open(trigger, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_errno(err, errno, "cannot create /tmp/%s", trigger);
    close(fd);

    bool ok = signal_until_listening(jvm, err);

    unlink(trigger);
    return ok;
}

bool hotspot_attach(struct hotspot *jvm, uint32_t pid, uint64_t start_ticks, struct error *err)
{
    char trigger[32];

    jvm->deadline_ns = now_ns() + JVM_PATIENCE_NS;
    if (!visit_begin(&jvm->visit, pid, start_ticks, err) ||
        !check_is_hotspot(jvm->visit.process_folder, err) || !visit_enter(&jvm->visit, "/tmp", err))
        return false;
    /* If the recorder is killed, this process still ends by its deadline, and leaves no file. */
    prctl(PR_SET_PDEATHSIG, 0);
    snprintf(jvm->socket_name, sizeof jvm->socket_name, ".java_pid%u", jvm->visit.owner.inner_pid);
    snprintf(trigger, sizeof trigger, ".attach_pid%u", jvm->visit.owner.inner_pid);
    return is_listening(jvm) || (await_handler(jvm, err) && start_listener(jvm, trigger, err));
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
    int fd = visit_connect(&jvm->visit, jvm->socket_name);

    buffer_put(&request, version, sizeof version);
    for (size_t i = 0; i < 4; i++)
        buffer_put(&request, words[i], strlen(words[i]) + 1);

    bool ok = fd >= 0 && write_all(fd, request.data, request.size) &&
              read_reply(fd, jvm->deadline_ns, reply);

    buffer_free(&request);
    close_fd(&fd);
    return ok || fail(err, "it did not answer '%s %s'", words[0], words[1]);
}
