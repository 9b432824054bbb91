#include "report/command/browser.h"

#include <errno.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/program.h"
#include "format/support/text.h"

char *browser_new_page_file(struct error *err)
{
    const char *folder = *or_empty(getenv("TMPDIR")) ? getenv("TMPDIR") : "/tmp";
    char *path = string_printf("%s/ringtape-XXXXXX.html", folder);
    int fd = mkstemps(path, strlen(".html"));

    if (fd >= 0) {
        close_fd(&fd);
        return path;
    }
    error_set(err, errno, false, "cannot create a page in %s", folder);
    error_advise(err, "name a file with -o.");
    free(path);
    return NULL;
}

/* `command` is shell code, in which %s stands for the page. The path itself stays an argument. */
static bool try_browser(const char *command, char *path)
{
    const char *place = strstr(command, "%s");
    char *script = place ? string_printf("%.*s\"$1\"%s", (int)(place - command), command, place + 2)
                         : string_printf("%s \"$1\"", command);
    struct error ignored;
    int status;
    bool ok = program_run((char *[]){"/bin/sh", "-c", script, RPT_NAME, path, NULL}, -1, -1,
                          &status, &ignored) &&
              !status;

    free(script);
    return ok;
}

bool browser_open(const char *path, const struct console *console, struct error *err)
{
    char *commands = string_copy(*or_empty(getenv("BROWSER")) ? getenv("BROWSER") : "xdg-open");
    /* A relative path might be taken for an option or a host. */
    char *absolute = realpath(path, NULL) ?: string_copy(path), *rest = commands;
    bool ok = false;

    console_note(console, "opening %s", absolute);
    for (const char *command; !ok && (command = strsep(&rest, ":"));)
        ok = *command && try_browser(command, absolute);
    if (!ok) {
        error_set(err, 0, false, "the page is in %s, but no browser could be started", absolute);
        error_advise(err, "name one in BROWSER, or copy the page to a machine that has one.");
    }
    free(absolute);
    free(commands);
    return ok;
}
