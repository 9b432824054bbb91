#include "record/target/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/support/file.h"

static _Noreturn void run_child(int channel, char *const *argv, bool output_to_stderr)
{
    struct buffer variable = {0};

    /* Each variable ends in a zero byte, and an empty one is the word to go. */
    for (uint8_t byte = 1; byte || variable.size;) {
        if (!byte)
            putenv(buffer_take_string(&variable));
        if (read(channel, &byte, sizeof byte) != sizeof byte)
            _exit(EXIT_FAILURE);
        if (byte)
            buffer_put_u8(&variable, byte);
    }
    if (output_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(argv[0], argv);

    int code = errno;

    write_all(channel, &code, sizeof code);
    _exit(EXIT_FAILURE);
}

bool command_fork(struct command *command, char *const *argv, bool output_to_stderr,
                  struct error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, errno, "cannot start %s", argv[0]);

    pid_t pid = fork();
    int code = errno;

    if (pid == 0) {
        close(ends[0]);
        run_child(ends[1], argv, output_to_stderr);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return fail_errno(err, code, "cannot start %s", argv[0]);
    }
    /* If this were ignored, the kernel would discard the command's status. */
    signal(SIGCHLD, SIG_DFL);
    *command = (struct command){.pid = pid, .name = argv[0], .channel = ends[0]};
    return true;
}

void command_set_variable(const struct command *command, const char *variable)
{
    send(command->channel, variable, strlen(variable) + 1, MSG_NOSIGNAL);
}

bool command_release(struct command *command, struct error *err)
{
    int code = 0;

    /* A successful exec closes the channel. */
    if (send(command->channel, "", 1, MSG_NOSIGNAL) < 0 ||
        recv(command->channel, &code, sizeof code, MSG_WAITALL) < 0)
        code = errno;
    close_fd(&command->channel);
    command->released = !code;
    if (!code)
        return true;
    command->exit_status = code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    error_set(err, code, false, "cannot run %s", command->name);
    if (code == ENOENT && !strchr(command->name, '/') && access(command->name, X_OK) == 0)
        error_advise(err, "to run the one in this folder, write ./%s.", command->name);
    return false;
}

static siginfo_t peek_at_end(const struct command *command)
{
    siginfo_t info = {0};

    waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT);
    return info;
}

bool command_has_ended(const struct command *command)
{
    return command->pid && peek_at_end(command).si_pid;
}

int command_exit_status(const struct command *command)
{
    siginfo_t info = peek_at_end(command);

    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

void command_close(struct command *command)
{
    if (!command->pid)
        return;
    close_fd(&command->channel);
    if (!command->released)
        kill(command->pid, SIGKILL);
    waitpid(command->pid, NULL, command->released ? WNOHANG : 0);
    command->pid = 0;
}
