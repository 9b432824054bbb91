#include "report/terminal/rescue.h"

#include <fcntl.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "format/support/file.h"

enum { PATIENCE_S = 2 };

static struct {
    volatile sig_atomic_t armed;
    int fd;
    int standard_error; /* a copy, since it leads elsewhere while a screen is loaded */
    struct termios modes;
    const char *codes;
    bool is_handled[NSIG];
    struct sigaction earlier[NSIG];
} rescue;

/* It calls only what is safe in a signal handler, which endwin() is not. */
static void restore_terminal(void)
{
    /* A stopped job's terminal has been restored, and is the shell's again. */
    pid_t owner = rescue.armed ? tcgetpgrp(rescue.fd) : 0;

    if (!rescue.armed || (owner > 0 && owner != getpgrp()))
        return;
    rescue.armed = false;
    dup2(rescue.standard_error, STDERR_FILENO);
    tcsetattr(rescue.fd, TCSANOW, &rescue.modes);
    write_all(rescue.fd, rescue.codes, strlen(rescue.codes));
}

static void on_deadly_signal(int signal_number)
{
    /* A terminal that takes no output must not keep us alive. */
    signal(SIGALRM, SIG_DFL);
    alarm(PATIENCE_S);
    restore_terminal();
    alarm(0);
    sigaction(signal_number, &rescue.earlier[signal_number], NULL);
    raise(signal_number);
}

static bool is_deadly(int signal_number)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGURG,  SIGWINCH,
                                   SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};

    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (signal_number == harmless[i])
            return false;
    return true;
}

void rescue_arm(int fd, const char *codes)
{
    const struct sigaction action = {.sa_handler = on_deadly_signal, .sa_flags = SA_ONSTACK};

    rescue.fd = fd;
    rescue.codes = codes;
    rescue.armed = tcgetattr(fd, &rescue.modes) == 0;
    rescue.standard_error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    memory_set_last_step(restore_terminal);
    for (int number = 1; number < NSIG; number++)
        rescue.is_handled[number] =
            is_deadly(number) && sigaction(number, NULL, &rescue.earlier[number]) == 0 &&
            rescue.earlier[number].sa_handler != SIG_IGN && sigaction(number, &action, NULL) == 0;
}

void rescue_disarm(void)
{
    rescue.armed = false;
    close_fd(&rescue.standard_error);
    for (int number = 1; number < NSIG; number++)
        if (rescue.is_handled[number])
            sigaction(number, &rescue.earlier[number], NULL);
}
