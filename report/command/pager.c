#include "report/command/pager.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/program.h"
#include "format/support/text.h"

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

const char *pager_command(void)
{
    /* A host without less is no fault of the user's, so the shell is not to complain of it. */
    const char *command =
        getenv("RINGTAPE_PAGER") ?: getenv("PAGER") ?: "command -v less >/dev/null || exit 127; less";

    if (!*command || same_string(command, "cat") || tcgetpgrp(STDOUT_FILENO) != getpgrp() ||
        same_string(getenv("TERM") ?: "dumb", "dumb"))
        return NULL;
    return command;
}

/* Unlike SIG_IGN, this is not passed on to the pager. */
static void do_nothing(int signal_number UNUSED)
{
}

bool pager_show(const char *command, struct bytes text)
{
    /* Ctrl-C is a key of the pager's. If it ended us, the shell would draw over the pager. */
    const struct sigaction patience = {.sa_handler = do_nothing};
    struct sigaction on_interrupt, on_quit;
    struct error ignored;
    int fd = memfd_create("report", MFD_CLOEXEC), status;

    setenv("LESS", "FRX", false);
    setenv("LV", "-c", false);
    sigaction(SIGINT, &patience, &on_interrupt);
    sigaction(SIGQUIT, &patience, &on_quit);

    bool ok = fd >= 0 && write_all(fd, text.data, text.size) && lseek(fd, 0, SEEK_SET) == 0 &&
              program_run((char *[]){"/bin/sh", "-c", (char *)command, NULL}, fd, -1, &status,
                          &ignored) &&
              status != STATUS_NOT_EXECUTABLE && status != STATUS_NOT_FOUND;

    sigaction(SIGINT, &on_interrupt, NULL);
    sigaction(SIGQUIT, &on_quit, NULL);
    close_fd(&fd);
    return ok;
}
