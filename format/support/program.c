#include "format/support/program.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_OF_SIGNAL = 128 };

char *program_beside_this_one(const char *name)
{
    /* The path that the kernel ran, which holds even where /proc is not mounted. */
    const char *started_as =
        (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    char *self = realpath(started_as, NULL) ?: string_copy(started_as);
    char *path = string_printf("%s/%s", dirname(self), name);

    free(self);
    return path;
}

bool program_start(char *const *words, const int fds[3], pid_t *pid, struct error *err)
{
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);

    /* Where a parent left it ignored, the kernel would discard the status. */
    signal(SIGCHLD, SIG_DFL);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (!code && fds[stream] >= 0)
            code = posix_spawn_file_actions_adddup2(&actions, fds[stream], stream);
    code = code ?: posix_spawnp(pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return !code || fail_errno(err, code, "cannot run %s", words[0]);
}

int program_status(int ending)
{
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : STATUS_OF_SIGNAL + WTERMSIG(ending);
}

bool program_run(char *const *words, int input_fd, int output_fd, int *status, struct error *err)
{
    pid_t pid;
    int ending;

    if (!program_start(words, (int[]){input_fd, output_fd, -1}, &pid, err))
        return false;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &ending, 0)) < 0)
        return fail_errno(err, errno, "cannot wait for %s", words[0]);
    *status = program_status(ending);
    return true;
}
