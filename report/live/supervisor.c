#include "report/live/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/support/file.h"
#include "format/support/program.h"
#include "format/support/units.h"

/* Output goes to one file until that is this large, and it then replaces the older one. */
#define OUTPUT_FILE_BYTES (32 * KIB)
/* As long as rec itself waits for an output that has stalled. */
#define STOP_PATIENCE_NS (10 * NS_PER_S)
enum { CHECK_INTERVAL_MS = 200, STOPPING_INTERVAL_MS = 10, OPEN_FOLDERS = 4 };

static const char *const output_names[] = {"output.old", "output"};

struct watch {
    int folder_fd, channel, pipe, output;
    size_t output_bytes;
    pid_t rec;
    uint64_t stop_ns; /* when rec was told to stop; or 0 */
};

static volatile sig_atomic_t was_signalled;

static void note_signal(int signal_number UNUSED)
{
    was_signalled = true;
}

static void keep_output(struct watch *watch, const void *data, size_t size)
{
    if (watch->output < 0 || watch->output_bytes >= OUTPUT_FILE_BYTES) {
        close_fd(&watch->output);
        renameat(watch->folder_fd, output_names[1], watch->folder_fd, output_names[0]);
        watch->output =
            openat(watch->folder_fd, output_names[1], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        watch->output_bytes = 0;
    }
    write_all(watch->output, data, size);
    watch->output_bytes += size;
}

/* Returns whether there was any. */
static bool copy_output(struct watch *watch)
{
    char data[OUTPUT_FILE_BYTES];
    ssize_t size = read(watch->pipe, data, sizeof data);

    if (size > 0)
        keep_output(watch, data, (size_t)size);
    if (!size)
        close_fd(&watch->pipe);
    return size > 0;
}

/* In a process group of its own, so that a signal also reaches what its command has started. */
static pid_t start_rec(char *const *words, int output_fd)
{
    pid_t pid = fork();

    if (pid) {
        setpgid(pid, pid);
        return pid;
    }
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    dup2(output_fd, STDOUT_FILENO);
    dup2(output_fd, STDERR_FILENO);
    execv(words[0], words);
    dprintf(STDERR_FILENO, RPT_NAME ": cannot run %s: %m\n", words[0]);
    _exit(EXIT_FAILURE);
}

/* Gives rec's status, as a shell does. */
static int await_rec(struct watch *watch)
{
    int ending = 0;

    while (waitpid(watch->rec, &ending, WNOHANG) == 0) {
        struct pollfd fds[] = {{watch->pipe, POLLIN},
                               {watch->stop_ns ? -1 : watch->channel, POLLIN}};

        poll(fds, COUNT_OF(fds),
             watch->stop_ns || watch->pipe < 0 ? STOPPING_INTERVAL_MS : CHECK_INTERVAL_MS);
        if (fds[0].revents)
            copy_output(watch);
        if (!watch->stop_ns && (fds[1].revents || was_signalled)) {
            kill(-watch->rec, SIGTERM);
            watch->stop_ns = now_ns();
        } else if (watch->stop_ns && now_ns() - watch->stop_ns > STOP_PATIENCE_NS) {
            kill(watch->rec, SIGKILL);
        }
    }
    for (int reads = 0; reads < 4 && watch->pipe >= 0 && copy_output(watch);)
        reads++;
    return program_status(ending);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *place UNUSED)
{
    remove(path);
    return 0;
}

static void remove_folder(const char *folder)
{
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* rpt sends a byte to have rec stopped, and closes the channel when it needs the files no more. */
static _Noreturn void supervise(char *const *rec_words, const char *folder, int channel)
{
    const struct sigaction action = {.sa_handler = note_signal};
    struct watch watch = {open(folder, O_PATH | O_CLOEXEC), channel, -1, -1};
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC), ends[2], status = EXIT_FAILURE;
    char ignored;

    setsid();
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    if (pipe2(ends, O_CLOEXEC) == 0 && (watch.rec = start_rec(rec_words, ends[1])) > 0) {
        close(ends[1]);
        watch.pipe = ends[0];
        fcntl(watch.pipe, F_SETFL, O_NONBLOCK);
        status = await_rec(&watch);
    }
    send(channel, &status, sizeof status, MSG_NOSIGNAL);
    while (TEMP_FAILURE_RETRY(read(channel, &ignored, sizeof ignored)) > 0)
        ;
    remove_folder(folder);
    _exit(EXIT_SUCCESS);
}

bool supervisor_start(struct supervisor *supervisor, char *const *rec_words, const char *folder,
                      struct error *err)
{
    int ends[2] = {-1, -1};

    signal(SIGCHLD, SIG_DFL);

    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

    if (!pid) {
        close(ends[0]);
        supervise(rec_words, folder, ends[1]);
    }
    if (pid < 0) {
        error_set(err, errno, false, "cannot start %s", rec_words[0]);
        close_fd(&ends[0]);
        remove_folder(folder);
    }
    close_fd(&ends[1]);
    *supervisor = (struct supervisor){MAX(pid, 0), ends[0]};
    return pid > 0;
}

static void receive_status(struct supervisor *supervisor, int flags)
{
    int status = EXIT_FAILURE;

    if (supervisor->rec_has_ended ||
        (TEMP_FAILURE_RETRY(recv(supervisor->channel, &status, sizeof status, flags)) < 0 &&
         errno == EAGAIN))
        return;
    supervisor->rec_has_ended = true;
    supervisor->rec_status = status;
}

void supervisor_poll(struct supervisor *supervisor)
{
    receive_status(supervisor, MSG_DONTWAIT);
}

void supervisor_read_output(const char *folder, struct buffer *text)
{
    struct buffer part = {0};

    text->size = 0;
    for (size_t i = 0; i < COUNT_OF(output_names); i++) {
        char *path = string_printf("%s/%s", folder, output_names[i]);

        if (read_file_at(AT_FDCWD, path, 4 * OUTPUT_FILE_BYTES, &part))
            for (size_t at = 0; at < part.size; at++)
                if (part.data[at])
                    buffer_put_u8(text, part.data[at]);
        free(path);
    }
    buffer_free(&part);
}

void supervisor_stop_rec(struct supervisor *supervisor)
{
    send(supervisor->channel, "", 1, MSG_NOSIGNAL);
    receive_status(supervisor, MSG_WAITALL);
}

void supervisor_end(struct supervisor *supervisor)
{
    if (!supervisor->pid)
        return;
    close_fd(&supervisor->channel);
    TEMP_FAILURE_RETRY(waitpid(supervisor->pid, NULL, 0));
    supervisor->pid = 0;
}
