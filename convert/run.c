#include "convert/run.h"

#include <errno.h>
#include <signal.h>

#include "convert/check.h"
#include "convert/dump.h"
#include "convert/settings.h"
#include "convert/store_loader.h"

static bool run(const struct settings *settings, struct inputs *inputs, struct error *err)
{
    if (settings->store.url)
        return store_load(&settings->store, &settings->inputs, &settings->conversion,
                          &settings->console, err);
    if (!inputs_open(inputs, &settings->inputs, err))
        return false;
    inputs->excerpt = settings->excerpt;
    if (!inputs_read(inputs, &settings->console, err))
        return false;
    if (settings->dump)
        return dump_inputs(inputs, err);
    if (settings->check)
        return check_inputs(inputs, err);
    return convert(inputs, &settings->conversion, &settings->console, err);
}

int convert_run(int argc, char **argv)
{
    struct settings settings;
    struct inputs inputs = {0};
    struct error err;

    /* A file size limit is then a failed write, which is reported like a full disk. */
    signal(SIGXFSZ, SIG_IGN);

    bool ok = settings_parse(&settings, argc, argv, &err) && run(&settings, &inputs, &err);

    if ((fflush(stdout) != 0 || ferror(stdout)) && ok && errno != EPIPE)
        ok = fail_errno(&err, errno, "cannot write standard output");

    int status = ok ? EXIT_SUCCESS : console_fail(&settings.console, &err);

    inputs_free(&inputs);
    settings_free(&settings);
    return status;
}
