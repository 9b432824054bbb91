/* rec: samples a target, and writes a tape. */
#include <fcntl.h>
#include <unistd.h>

#include "format/support/text.h"
#include "record/bundler/protocol.h"
#include "record/bundler/serve.h"
#include "record/host/host.h"
#include "record/messages.h"
#include "record/runtime/head_start.h"

static int fail_to_start(const struct settings *settings, const struct target *target,
                         const struct error *err)
{
    int status = console_fail(&settings->console, err);

    return target->command.exit_status ? target->command.exit_status : status;
}

static int record(const struct settings *settings, struct target *target,
                  const struct signals *signals, struct writer *writer)
{
    struct error err = {0};

    if (settings->bundle.jvm)
        head_start_give(target, signals->stop_fd);

    struct recorder *recorder = recorder_start(settings, target, signals, writer, &err);

    if (!recorder)
        return fail_to_start(settings, target, &err);

    const struct recording_summary *recording = recorder_summary(recorder);
    int status;

    announce_start(settings, target, recorder, writer_destination(writer));
    recorder_run(recorder);
    signals_stop_command(signals, target, &recording->stop);
    if (recorder_finish(recorder, &err)) {
        status = signals_await_command(signals, target, &recording->stop, &settings->console);
        announce_end(settings, recording);
    } else {
        status = console_fail(&settings->console, &err);
    }
    recorder_free(recorder);
    return status;
}

static int open_and_record(const struct settings *settings)
{
    bool tape_on_stdout = same_string(or_empty(settings->output.path), "-");
    struct signals signals = {-1, -1};
    struct writer *writer = NULL;
    struct target target;
    struct error err = {0};
    int status;

    if (target_open(&target, &settings->target, tape_on_stdout, &err) &&
        (writer = writer_open(&settings->output, &settings->console, &err)) &&
        signals_open(&signals, &target, &err))
        status = record(settings, &target, &signals, writer);
    else
        status = console_fail(&settings->console, &err);
    writer_free(writer);
    signals_close(&signals);
    target_close(&target);
    return status;
}

static int do_job(const struct settings *settings)
{
    const struct event_request *events = &settings->sampling.events;
    struct error err = {0};

    if (event_query_is_asked(&settings->query))
        return event_query_answer(&settings->query, events, &settings->target.command, stdout, &err)
                   ? EXIT_SUCCESS
                   : console_fail(&settings->console, &err);
    if (!host_check_namespaces(&err))
        return console_fail(&settings->console, &err);
    if (settings->count.wanted)
        return count_run(&settings->count, events, &settings->target, &settings->console);
    return open_and_record(settings);
}

/* Or the tape could become standard error. A command finds them closed, as they were. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    struct settings settings;
    struct error err = {0};
    int status;

    if (argc == 1 && same_string(argv[0], BUNDLER_NAME))
        bundler_main();
    occupy_closed_streams();
    if (settings_parse(&settings, argc, argv, &err))
        status = do_job(&settings);
    else
        status = console_fail(&settings.console, &err);
    settings_free(&settings);
    return status;
}
