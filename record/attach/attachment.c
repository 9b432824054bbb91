#include "record/attach/attachment.h"

#include <errno.h>
#include <poll.h>

#include "format/support/file.h"
#include "format/support/hash.h"
#include "record/attach/refusal.h"
#include "record/host/descriptor_limit.h"

enum {
    MAX_LAYERS = 4,
    MAX_PASSES = 32,
    MIN_SWEEPS = 2,
    MAX_SWEEPS = 3,
    MAX_SWEEPS_WHILE_UNCOVERED = 50,
    SWEEP_PAUSE_MS = 10,
};

struct opener {
    struct attachment *attachment;
    const struct target *target;
    const attach_event_array *events;
    bool inherit, wait_for_exec;
    const struct attach_event *failed; /* the event that was last refused */
    struct id_map tried;               /* (tid, CPU) */
    struct id_map covered;             /* (pid, CPU) for which some thread was opened */
    struct id_map refused;             /* pid */
    struct id_map listed;              /* pid */
    size_t opened_count;
};

/* All events on one task, cgroup or CPU. Returns 0, or the errno of the first failure. */
static int open_events(struct opener *opener, int pid, uint32_t cpu, unsigned long flags)
{
    for (uint32_t i = 0; i < opener->events->count; i++) {
        const struct attach_event *event = &opener->events->items[i];
        struct perf_event_attr attr = event->attr;

        if (event->source && !event_exists_on_cpu(event->source, cpu))
            continue;
        attr.inherit = opener->inherit;
        /* Enabling later would race with the threads that inherit the event meanwhile. */
        attr.disabled = attr.enable_on_exec = opener->wait_for_exec;

        int fd = perf_event_open(&attr, pid, (int)cpu, flags);

        if (fd < 0) {
            opener->failed = event;
            return errno;
        }
        array_push(&opener->attachment->descriptors, (struct descriptor){fd, i, cpu});
        descriptor_limit_leave_room_after(fd);
    }
    return 0;
}

static bool is_refusal(int code)
{
    return code == EACCES || code == EPERM;
}

static bool takes_no_event(const struct target *cgroup, uint32_t cpu)
{
    struct perf_event_attr dummy = dummy_event();
    int fd = perf_event_open(&dummy, cgroup->cgroup.fd, (int)cpu, PERF_FLAG_PID_CGROUP);
    bool refused = fd < 0;

    close_fd(&fd);
    return refused;
}

static bool fail_open(const struct opener *opener, int code, uint32_t cpu, struct error *err)
{
    if (code == EMFILE) {
        error_set(err, 0, false, "the limit of %s descriptors is too low: each %s needs %zu",
                  format_count(descriptor_limit()).text,
                  opener->inherit ? "thread, on each CPU," : "CPU", opener->events->count);
        return fail_advice(err, "raise 'ulimit -H -n'%s.",
                           opener->inherit ? ", or use sudo and --method cpu" : "");
    }
    if (is_refusal(code))
        return refusal_fail_paranoid(
            opener->failed->source ? opener->failed->source->name : "this recording", -1, err);
    if (opener->target->kind != TARGET_CGROUP || !takes_no_event(opener->target, cpu))
        return opener->failed->source
                   ? event_fail_unsupported(opener->failed->source, code, err)
                   : fail_errno(err, code, "cannot open an event on CPU %u", cpu);
    error_set(err, code, false, "cannot open an event on cgroup %s", opener->target->cgroup.folder);
    /* The kernel gives perf_event to the cgroups of version 2 only with their first controller. */
    return fail_advice(err, "%s; or use --system-wide, and then '" RPT_NAME " --cgroup'.",
                       code == ENOENT ? "if no controller is enabled yet, run 'echo +pids "
                                        ">/sys/fs/cgroup/cgroup.subtree_control'"
                                      : "the kernel needs CONFIG_CGROUP_PERF");
}

static bool open_on_cpus(struct opener *opener, const u32_array *cpus, struct error *err)
{
    bool on_cgroup = opener->target->kind == TARGET_CGROUP;

    array_each (cpu, cpus) {
        int code = on_cgroup
                       ? open_events(opener, opener->target->cgroup.fd, *cpu, PERF_FLAG_PID_CGROUP)
                       : open_events(opener, -1, *cpu, 0);

        if (code)
            return fail_open(opener, code, *cpu, err);
    }
    return true;
}

static bool is_root(const struct target *target, uint32_t pid)
{
    array_each (root, &target->roots)
        if (root->pid == pid)
            return true;
    return false;
}

static bool open_on_thread(struct opener *opener, uint32_t pid, uint32_t tid, uint32_t cpu,
                           struct error *err)
{
    int code = open_events(opener, (int)tid, cpu, 0);
    struct perf_event_attr dummy = dummy_event();

    id_map_set(&opener->tried, tid, cpu, 1);
    if (!code) {
        id_map_set(&opener->covered, pid, cpu, 1);
        opener->opened_count++;
        return true;
    }
    if (code == ESRCH) {
        opener->attachment->outrun = true;
        return true;
    }
    if (!is_refusal(code) || !try_event(&dummy, (int)tid, -1))
        return fail_open(opener, code, cpu, err);
    /* Some kernels refuse a thread that is exiting, so a refusal counts only if all are refused. */
    id_map_set(&opener->refused, pid, 0, 1);
    return true;
}

/* The newest thread comes first: it is the least likely to have ended, or to have children. */
static bool pass(struct opener *opener, const process_stat_array *processes, uint32_t cpu,
                 struct error *err)
{
    u32_array tids = {0};
    bool ok = true;

    array_each (process, processes) {
        tids.count = 0;
        proc_list_threads(process->pid, &tids);
        for (size_t i = tids.count; ok && i-- > 0;)
            if (!id_map_get(&opener->tried, tids.items[i], cpu))
                ok = open_on_thread(opener, process->pid, tids.items[i], cpu, err);
    }
    array_free(&tids);
    return ok;
}

/*
 * A thread is covered on a CPU if it was opened there, or born of one that was. With the CPU as the
 * outer loop, a thread needs to live for one open only. A busy target always has new threads, and
 * each layer of events on them makes their children dearer, so layers are bounded. A pass counts
 * for the share of new threads that it opened: those that had ended leave chains uncovered.
 */
static bool sweep_cpu(struct opener *opener, const process_stat_array *processes, uint32_t cpu,
                      struct error *err)
{
    double layers = 0;

    for (int passes = 0; passes < MAX_PASSES && layers < MAX_LAYERS; passes++) {
        size_t tried = opener->tried.count, opened = opener->opened_count;

        if (!pass(opener, processes, cpu, err))
            return false;
        if (opener->tried.count == tried)
            break;
        layers += (double)(opener->opened_count - opened) / (double)(opener->tried.count - tried);
    }
    return true;
}

static bool sweep(struct opener *opener, const process_stat_array *processes, const u32_array *cpus,
                  struct error *err)
{
    array_each (cpu, cpus)
        if (!sweep_cpu(opener, processes, *cpu, err))
            return false;
    return true;
}

static bool is_covered(const struct opener *opener, uint32_t pid, const u32_array *cpus)
{
    array_each (cpu, cpus)
        if (!id_map_get(&opener->covered, pid, *cpu))
            return false;
    return true;
}

/* A live root that has no thread opened on some CPU, or 0. */
static uint32_t uncovered_root(const struct opener *opener, const process_stat_array *processes,
                               const u32_array *cpus)
{
    array_each (process, processes)
        if (!process->ended && is_root(opener->target, process->pid) &&
            !is_covered(opener, process->pid, cpus))
            return process->pid;
    return 0;
}

/* Returns whether any process is new. */
static bool list_processes(struct opener *opener, process_stat_array *processes)
{
    size_t known = opener->listed.count;

    processes->count = 0;
    target_list_processes(opener->target, processes);
    array_each (process, processes)
        id_map_set(&opener->listed, process->pid, 0, 1);
    return opener->listed.count > known;
}

static bool check_coverage(struct opener *opener, const process_stat_array *processes,
                           const u32_array *cpus, struct error *err)
{
    uint32_t pid = uncovered_root(opener, processes, cpus);

    if (pid && id_map_get(&opener->refused, pid, 0))
        return refusal_fail_process(pid, err);
    if (pid) {
        error_set(err, 0, false, "each thread of process %u ended before it could be opened", pid);
        return fail_advice(err, "try again, or use sudo and --method cpu, which opens no thread.");
    }
    array_each (process, processes)
        opener->attachment->refused_descendants += id_map_get(&opener->refused, process->pid, 0) &&
                                                   !is_covered(opener, process->pid, cpus);
    return opener->covered.count || fail(err, "process %s has exited", opener->target->name);
}

static bool open_on_threads(struct opener *opener, const u32_array *cpus, struct error *err)
{
    process_stat_array processes = {0};
    bool ok = true, again = true;

    /* The pause lets a thread appear that was half born while its parent was opened. */
    for (int sweeps = 1; ok && again; sweeps++) {
        if (sweeps > 1)
            poll(NULL, 0, SWEEP_PAUSE_MS);

        bool grew = list_processes(opener, &processes);

        ok = sweep(opener, &processes, cpus, err);

        bool restless = grew || opener->attachment->outrun;
        uint32_t uncovered = uncovered_root(opener, &processes, cpus);

        if (uncovered)
            again =
                !id_map_get(&opener->refused, uncovered, 0) && sweeps < MAX_SWEEPS_WHILE_UNCOVERED;
        else
            again = !opener->wait_for_exec && sweeps < (restless ? MAX_SWEEPS : MIN_SWEEPS);
    }
    ok = ok && check_coverage(opener, &processes, cpus, err);
    array_free(&processes);
    return ok;
}

bool attachment_add(struct attachment *attachment, const struct target *target,
                    enum attach_method method, const attach_event_array *events,
                    const u32_array *cpus, struct error *err)
{
    bool inherit = method == ATTACH_INHERIT;
    struct opener opener = {
        .attachment = attachment,
        .target = target,
        .events = events,
        .inherit = inherit,
        .wait_for_exec = inherit && target->kind == TARGET_COMMAND && !target->command.released,
    };
    bool ok = inherit ? open_on_threads(&opener, cpus, err) : open_on_cpus(&opener, cpus, err);

    id_map_free(&opener.tried);
    id_map_free(&opener.covered);
    id_map_free(&opener.refused);
    id_map_free(&opener.listed);
    return ok;
}

void attachment_close(struct attachment *attachment)
{
    array_each (descriptor, &attachment->descriptors)
        close_fd(&descriptor->fd);
    array_free(&attachment->descriptors);
}
