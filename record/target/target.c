#include "record/target/target.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/program_words.h"
#include "format/support/file.h"
#include "format/support/text.h"
#include "record/host/descriptor_limit.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

static int watch_process(const struct target *target, uint32_t pid)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT};

    if (pidfd >= 0 && epoll_ctl(target->end_fd, EPOLL_CTL_ADD, pidfd, &event) < 0)
        close_fd(&pidfd);
    return pidfd;
}

static bool fail_unreadable(uint32_t pid, struct error *err)
{
    if (kill((pid_t)pid, 0) < 0 && errno == EPERM) {
        error_set(err, 0, false,
                  "cannot profile process %u: it is another user's, and /proc "
                  "hides it",
                  pid);
        return fail_advice(err, "run it as that user, or with sudo.");
    }
    error_set(err, 0, false, "there is no process %u", pid);
    return fail_advice(err, "'pgrep -a NAME' finds a process by its name.");
}

static bool check_process(uint32_t pid, struct process_stat *stat, struct error *err)
{
    uint64_t process_id;

    if (!proc_read_stat(pid, stat) || !proc_read_status_number(pid, "Tgid:", 10, &process_id))
        return fail_unreadable(pid, err);
    if (process_id != pid) {
        error_set(err, 0, false, "%u is a thread of process %u", pid, (unsigned)process_id);
        return fail_advice(err, "use --pid %u, and then '" RPT_NAME " --tid %u'.",
                           (unsigned)process_id, pid);
    }
    return !stat->ended ||
           fail(err, "process %u has exited, and its parent %u has yet to wait for it", pid,
                stat->parent_pid);
}

static bool add_pids(struct target *target, const u32_array *pids, struct error *err)
{
    struct buffer name = {0};
    struct process_stat stat;

    array_each (pid, pids) {
        bool repeated = false;

        array_each (root, &target->roots)
            repeated |= root->pid == *pid;
        if (repeated)
            continue;
        if (!check_process(*pid, &stat, err))
            return false;

        int pidfd = watch_process(target, *pid);

        /* Without one, its end is only noticed a little later. */
        if (pidfd >= 0 && !descriptor_limit_leave_room_after(pidfd))
            close_fd(&pidfd);
        array_push(&target->roots, (struct target_root){*pid, stat.start_ticks, pidfd});
    }
    array_each (root, &target->roots)
        buffer_printf(&name, "%s%u", name.size ? "," : "", root->pid);
    target->name = buffer_take_string(&name);
    return true;
}

void target_request_words(const struct target_request *request, string_array *words)
{
    if (request->whole_arguments)
        array_each (word, &request->command)
            array_push(words, *word);
    else
        program_words_of_command(&request->command, words);
}

static bool add_command(struct target *target, const struct target_request *request,
                        struct error *err)
{
    string_array words = {0};
    struct buffer name = {0};
    struct process_stat stat;

    if (!proc_read_stat((uint32_t)target->command.pid, &stat))
        return fail_errno(err, errno, "cannot read /proc/%d/stat", target->command.pid);
    array_push(&target->roots, (struct target_root){stat.pid, stat.start_ticks, -1});
    target_request_words(request, &words);
    array_each (word, &words) {
        buffer_put_string(&name, name.size ? " " : "");
        text_put_shell_word(&name, *word);
    }
    array_free(&words);
    target->name = buffer_take_string(&name);
    return true;
}

bool target_open(struct target *target, const struct target_request *request, bool output_to_stderr,
                 struct error *err)
{
    *target = (struct target){.command_pidfd = -1, .end_fd = epoll_create1(EPOLL_CLOEXEC)};
    target->whole_arguments = request->whole_arguments;
    target->first_descriptor_limit = descriptor_limit();
    if (target->end_fd < 0)
        return fail_errno(err, errno, "cannot watch the target");
    if (request->command.count) {
        if (!command_fork(&target->command, request->command.items, output_to_stderr, err))
            return false;
        target->command_pidfd = watch_process(target, (uint32_t)target->command.pid);
    }
    if (request->pids.count) {
        target->kind = TARGET_PIDS;
        return add_pids(target, &request->pids, err);
    }
    if (request->cgroup) {
        target->kind = TARGET_CGROUP;
        if (!cgroup_open(&target->cgroup, request->cgroup, err))
            return false;
        target->name = string_copy(target->cgroup.path);
        return true;
    }
    if (request->system_wide) {
        target->kind = TARGET_SYSTEM;
        target->name = string_copy("the whole system");
        cgroup_open(&target->cgroup, "/", &(struct error){0});
        return true;
    }
    target->kind = TARGET_COMMAND;
    return add_command(target, request, err);
}

void target_close(struct target *target)
{
    array_each (root, &target->roots)
        close_fd(&root->pidfd);
    array_free(&target->roots);
    cgroup_close(&target->cgroup);
    command_close(&target->command);
    close_fd(&target->command_pidfd);
    close_fd(&target->end_fd);
    free(target->name);
}

static bool is_root(const void *context, const struct process_stat *process)
{
    const struct target *target = context;

    array_each (root, &target->roots)
        if (root->pid == process->pid && root->start_ticks == process->start_ticks)
            return true;
    return false;
}

void target_list_processes(const struct target *target, process_stat_array *table)
{
    struct process_stat stat;

    /* A command that is still held has no descendants, and the whole of /proc may be long. */
    if (target->kind == TARGET_COMMAND && !target->command.released) {
        if (proc_read_stat((uint32_t)target->command.pid, &stat))
            array_push(table, stat);
        return;
    }
    process_table_read(table);
    process_table_keep_families(table, is_root, target);
}

static bool root_has_ended(const struct target_root *root)
{
    struct process_stat stat;

    if (root->pidfd >= 0)
        return poll(&(struct pollfd){root->pidfd, POLLIN}, 1, 0) > 0;
    return !proc_read_stat(root->pid, &stat) || stat.start_ticks != root->start_ticks || stat.ended;
}

bool target_has_ended(struct target *target)
{
    struct epoll_event events[64];

    epoll_wait(target->end_fd, events, COUNT_OF(events), 0);
    if (command_has_ended(&target->command))
        return true;
    if (target->kind == TARGET_CGROUP)
        return !cgroup_exists(&target->cgroup);
    if (target->kind != TARGET_PIDS)
        return false;
    array_each (root, &target->roots)
        if (!root_has_ended(root))
            return false;
    return true;
}
