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

bool program_run(char *const *words, int input_fd, int output_fd, int *status, struct error *err)
{
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int code = posix_spawn_file_actions_init(&actions), ending;

    /* Where a parent left it ignored, the kernel would discard the status. */
    signal(SIGCHLD, SIG_DFL);
    if (!code && input_fd >= 0)
        code = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
    if (!code && output_fd >= 0)
        code = posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    code = code ?: posix_spawnp(&pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code)
        return fail_errno(err, code, "cannot run %s", words[0]);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &ending, 0)) < 0)
        return fail_errno(err, errno, "cannot wait for %s", words[0]);
    *status = WIFEXITED(ending) ? WEXITSTATUS(ending) : STATUS_OF_SIGNAL + WTERMSIG(ending);
    return true;
}
