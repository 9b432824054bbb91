#include "report/live/live.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/program.h"
#include "format/support/text.h"
#include "format/support/units.h"
#include "report/live/recent_tapes.h"
#include "report/live/supervisor.h"

#define MAX_KEPT_SIZE "1G"

enum path { FOLDER, REC_FOLDER, OWN_FOLDER, PROFILE, NEXT_PROFILE, CONV_MESSAGES, PATH_END };

struct live {
    const struct live_options *options;
    char *paths[PATH_END];
    struct supervisor supervisor;
    struct recent_tapes tapes;
    bool has_all_tapes; /* rec has ended, and its last file is among them */
    bool is_behind;     /* no conversion has begun since a tape came */

    pid_t conv;
    bool conv_reads_lines;
    size_t conv_tapes;
    struct buffer problem;
    struct live_status status;
};

static uint64_t files_for(const struct live *live, uint64_t length_ns)
{
    return (length_ns - 1) / live->options->refresh_ns + 1;
}

static bool make_folders(struct live *live, struct error *err)
{
    static const char *const names[PATH_END] = {[REC_FOLDER] = "rec",
                                                [OWN_FOLDER] = "tapes",
                                                [PROFILE] = "live.profile",
                                                [NEXT_PROFILE] = "next.profile",
                                                [CONV_MESSAGES] = "conv"};
    const char *parent = *or_empty(getenv("TMPDIR"))     ? getenv("TMPDIR")
                         : access("/var/tmp", W_OK) == 0 ? "/var/tmp"
                                                         : "/tmp";
    char *folder = live->paths[FOLDER] = string_printf("%s/ringtape-live-XXXXXX", parent);

    if (!mkdtemp(folder))
        return fail_errno(err, errno, "cannot make a folder in %s", parent) ||
               fail_advice(err, "name another place in TMPDIR.");
    for (enum path path = REC_FOLDER; path < PATH_END; path++)
        live->paths[path] = string_printf("%s/%s", folder, names[path]);
    live->tapes = (struct recent_tapes){live->paths[REC_FOLDER], live->paths[OWN_FOLDER]};
    if (mkdir(live->paths[REC_FOLDER], 0700) == 0 && mkdir(live->paths[OWN_FOLDER], 0700) == 0)
        return true;
    error_set(err, errno, false, "cannot make a folder in %s", folder);
    rmdir(live->paths[REC_FOLDER]);
    rmdir(folder);
    return false;
}

static bool start_rec(struct live *live, const string_array *command, struct error *err)
{
    const struct live_options *options = live->options;
    string_array words = {0};

    array_push(&words, program_beside_this_one(REC_NAME));
    array_push(&words, string_copy("--quiet"));
    array_push(&words, string_printf("--session-dir=%s", live->paths[REC_FOLDER]));
    array_push(&words, string_printf("--rotate=%" PRIu64 "ms", options->refresh_ns / NS_PER_MS));
    /* The open file counts too. */
    array_push(&words,
               string_printf("--keep-files=%" PRIu64,
                             files_for(live, MAX(options->keep_ns, options->window_ns)) + 1));
    array_push(&words, string_copy("--max-size=" MAX_KEPT_SIZE));
    array_each (word, &options->rec_options)
        array_push(&words, string_copy(*word));
    if (command->count)
        array_push(&words, string_copy("--"));
    array_each (word, command)
        array_push(&words, string_copy(*word));
    array_push(&words, NULL);

    bool ok = supervisor_start(&live->supervisor, words.items, live->paths[FOLDER], err);

    string_array_free(&words);
    return ok;
}

struct live *live_start(const struct live_options *options, const string_array *command,
                        struct error *err)
{
    struct live *live = NEW(struct live);

    live->options = options;
    if (make_folders(live, err) && start_rec(live, command, err))
        return live;
    live_free(live);
    return NULL;
}

int live_stop(struct live *live)
{
    supervisor_poll(&live->supervisor);

    int status = live->supervisor.rec_status;

    supervisor_stop_rec(&live->supervisor);
    return status;
}

void live_free(struct live *live)
{
    if (!live)
        return;
    if (live->conv) {
        kill(live->conv, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(live->conv, NULL, 0));
    }
    supervisor_end(&live->supervisor);
    recent_tapes_free(&live->tapes);
    buffer_free(&live->problem);
    for (enum path path = 0; path < PATH_END; path++)
        free(live->paths[path]);
    free(live);
}

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

/* A download can take minutes, so only a conversion with lines may ask a server for debug files. */
static bool spawn_conv(struct live *live, char *const *words, const int fds[3], struct error *err)
{
    char *servers = string_copy(or_empty(getenv("DEBUGINFOD_URLS")));

    if (!live->conv_reads_lines)
        unsetenv("DEBUGINFOD_URLS");

    bool ok = program_start(words, fds, &live->conv, err);

    if (*servers)
        setenv("DEBUGINFOD_URLS", servers, true);
    free(servers);
    return ok;
}

/* The whole window each time: threads and waits then go on from one file to the next. */
static void start_conv(struct live *live, bool with_lines)
{
    size_t count = live->tapes.list.count;
    char *conv = program_beside_this_one(CONV_NAME);
    int fds[] = {-1, create(live->paths[NEXT_PROFILE]), create(live->paths[CONV_MESSAGES])};
    string_array words = {0};
    struct error err = {0};

    live->conv_tapes = MIN(count, files_for(live, live->options->window_ns));
    live->conv_reads_lines = with_lines;
    live->is_behind = false;
    array_push(&words, conv);
    array_push(&words, "--quiet");
    array_push(&words, "--output=-");
    if (!with_lines)
        array_push(&words, "--symbols-only");
    array_push(&words, "--");
    for (size_t i = count - live->conv_tapes; i < count; i++)
        array_push(&words, live->tapes.list.items[i].path);
    array_push(&words, NULL);
    if (fds[STDOUT_FILENO] < 0 || fds[STDERR_FILENO] < 0
            ? fail_errno(&err, errno, "cannot write to %s", live->paths[FOLDER])
            : spawn_conv(live, words.items, fds, &err)) {
        live->status.is_converting = true;
    } else {
        live->problem.size = 0;
        buffer_put_string(&live->problem, err.cause);
    }
    close_fd(&fds[STDOUT_FILENO]);
    close_fd(&fds[STDERR_FILENO]);
    array_free(&words);
    free(conv);
}

/* Returns whether it has made a profile. */
static bool finish_conv(struct live *live)
{
    int ending = 0;

    if (waitpid(live->conv, &ending, WNOHANG) == 0)
        return false;
    live->conv = 0;
    live->status.is_converting = false;
    live->problem.size = 0;
    if (program_status(ending)) {
        if (!read_file_at(AT_FDCWD, live->paths[CONV_MESSAGES], MIB, &live->problem) ||
            !live->problem.size)
            buffer_printf(&live->problem, CONV_NAME " ended with status %d",
                          program_status(ending));
        return false;
    }
    /* A rename onto a file would make some file systems write the new one out at once. */
    unlink(live->paths[PROFILE]);
    rename(live->paths[NEXT_PROFILE], live->paths[PROFILE]);
    live->status.profile = live->paths[PROFILE];
    live->status.has_lines = live->conv_reads_lines;
    live->status.length_ns = live->conv_tapes * live->options->refresh_ns;
    return true;
}

bool live_step(struct live *live, bool paused, bool wants_lines)
{
    bool is_new = live->conv && finish_conv(live);

    supervisor_poll(&live->supervisor);
    live->status.is_paused = paused && (live->status.is_paused || !live->conv);
    if (!live->conv && !paused && !live->has_all_tapes) {
        live->has_all_tapes = live->supervisor.rec_has_ended;
        live->is_behind |= recent_tapes_update(&live->tapes, live->has_all_tapes);
    }
    if (!live->conv &&
        (live->is_behind || (wants_lines && !live->conv_reads_lines && live->tapes.list.count)))
        start_conv(live, wants_lines);
    live->status.has_ended = live->has_all_tapes && !live->conv;
    live->status.rec_status = live->supervisor.rec_status;
    live->status.problem = buffer_string(&live->problem);
    return is_new;
}

struct live_status live_status(const struct live *live)
{
    return live->status;
}

void live_read_output(const struct live *live, struct buffer *text)
{
    supervisor_read_output(live->paths[FOLDER], text);
}

bool live_save(const struct live *live, char **path, uint64_t *samples, struct error *err)
{
    return recent_tapes_save(&live->tapes, path, samples, err);
}
