#include "record/target/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/support/file.h"

enum { COMMAND_POLL_MS = 20 };

#define SECOND_DELIVERY_NS (30 * NS_PER_MS)
#define COMMAND_GRACE_NS (500 * NS_PER_MS)

/*
 * A signal does not say whether it was sent to the recorder alone or to its process group, which
 * the command shares. So an idle child keeps the same signals blocked, and /proc shows whether it
 * got one too. It drops the recorder's name, or pkill and pidof would signal both.
 */
static pid_t start_witness(void)
{
    pid_t recorder = getpid(), child = fork();

    if (child != 0)
        return MAX(child, 0);
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, '-', strlen(program_invocation_name));
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == recorder)
        pause();
    _exit(EXIT_SUCCESS);
}

static int open_blocked(const sigset_t *set)
{
    sigprocmask(SIG_BLOCK, set, NULL);
    return signalfd(-1, set, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool signals_open(struct signals *signals, const struct target *target, struct error *err)
{
    struct sigaction hangup = {0};
    sigset_t stops, requests;

    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN)
        sigaddset(&stops, SIGHUP);
    sigemptyset(&requests);
    sigaddset(&requests, SIGUSR2);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    *signals = (struct signals){open_blocked(&stops), open_blocked(&requests)};
    if (signals->stop_fd < 0 || signals->request_fd < 0)
        return fail_errno(err, errno, "cannot wait for signals");
    if (target->kind == TARGET_COMMAND)
        signals->witness = start_witness();
    return true;
}

void signals_close(struct signals *signals)
{
    close_fd(&signals->stop_fd);
    close_fd(&signals->request_fd);
    if (signals->witness && kill(signals->witness, SIGKILL) == 0)
        waitpid(signals->witness, NULL, 0);
}

bool signals_stop_is_pending(void)
{
    sigset_t pending;

    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGHUP);
}

const char *stop_describe(const struct stop *stop)
{
    static const char *const texts[] = {
        [STOP_NONE] = "",
        [STOP_COMMAND_EXITED] = "the command exited",
        [STOP_TARGET_ENDED] = "the target ended",
        [STOP_DURATION] = "--duration was reached",
        [STOP_MAX_SIZE] = "--max-size was reached",
        [STOP_OUTPUT_FAILED] = "the output failed",
    };
    int number = stop->signal.number;

    if (stop->cause != STOP_SIGNAL)
        return texts[stop->cause];
    return number == SIGINT ? "SIGINT" : number == SIGHUP ? "SIGHUP" : "SIGTERM";
}

struct signal_arrival signals_read(int fd)
{
    struct signalfd_siginfo info;

    if (read(fd, &info, sizeof info) != sizeof info)
        return (struct signal_arrival){0};
    /* A terminal's hangup goes to the session's leader alone. */
    return (struct signal_arrival){(int)info.ssi_signo,
                                   info.ssi_code == SI_KERNEL && info.ssi_signo == SIGINT};
}

/* timeout(1) signals its child and then the group, which is no second request. */
static void absorb_second_delivery(int number)
{
    sigset_t same;

    sigemptyset(&same);
    sigaddset(&same, number);
    sigtimedwait(&same, NULL, &(struct timespec){.tv_nsec = SECOND_DELIVERY_NS});
}

static bool went_to_group(const struct signals *signals, struct signal_arrival arrival)
{
    uint64_t pending = 0;

    if (signals->witness)
        proc_read_status_number((uint32_t)signals->witness, "ShdPnd:", 16, &pending);
    return arrival.from_terminal || (pending >> (arrival.number - 1) & 1);
}

void signals_stop_command(const struct signals *signals, const struct target *target,
                          const struct stop *stop)
{
    pid_t pid = target->command.pid;

    if (stop->cause == STOP_SIGNAL && !stop->signal.from_terminal)
        absorb_second_delivery(stop->signal.number);
    if (!pid)
        return;
    if (stop->cause == STOP_DURATION || stop->cause == STOP_TARGET_ENDED)
        kill(pid, SIGTERM);
    else if (stop->cause == STOP_SIGNAL &&
             !(went_to_group(signals, stop->signal) && getpgid(pid) == getpgrp()))
        kill(pid, stop->signal.number);
}

/* False if a stop signal comes first, or the time is up. */
static bool wait_for_command(const struct signals *signals, const struct target *target,
                             uint64_t timeout_ns)
{
    struct pollfd fds[] = {{signals->stop_fd, POLLIN}, {target->command_pidfd, POLLIN}};

    for (uint64_t began_ns = now_ns(); !command_has_ended(&target->command);) {
        if (fds[0].revents || now_ns() - began_ns >= timeout_ns)
            return false;
        poll(fds, COUNT_OF(fds), COMMAND_POLL_MS);
    }
    return true;
}

int signals_await_command(const struct signals *signals, const struct target *target,
                          const struct stop *stop, const struct console *console)
{
    const struct command *command = &target->command;
    bool status_counts = stop->cause == STOP_COMMAND_EXITED ||
                         (stop->cause == STOP_SIGNAL && target->kind == TARGET_COMMAND);
    bool was_told = stop->cause != STOP_MAX_SIZE && stop->cause != STOP_OUTPUT_FAILED;

    if (!command->pid)
        return EXIT_SUCCESS;

    bool ended = wait_for_command(signals, target, was_told ? COMMAND_GRACE_NS : 0);

    if (!ended && status_counts) {
        console_note(console, "waiting for %s to exit; a second signal leaves it running.",
                     command->name);
        ended = wait_for_command(signals, target, UINT64_MAX);
    }
    if (!ended) {
        console_note(console, "%s runs on, as process %d.", command->name, command->pid);
        return status_counts ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    return status_counts ? command_exit_status(command) : EXIT_SUCCESS;
}
