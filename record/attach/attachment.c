#include "record/attach/attachment.h"

#include <errno.h>

#include "format/support/file.h"
#include "format/support/hash.h"
#include "record/attach/escape.h"
#include "record/attach/refusal.h"
#include "record/host/descriptor_limit.h"
#include "record/target/signals.h"

enum {
    MAX_LAYERS = 4,
    MAX_PASSES = 32,
    MIN_SWEEPS = 2,
    MIN_SWEEPS_UNDER_CHURN = 3,
    MAX_SWEEPS_WHILE_IN_DOUBT = 16,
    MAX_SWEEPS_WHILE_UNCOVERED = 50,
};

#define QUICK_ATTACH_NS (200 * NS_PER_MS)

struct opener {
    struct attachment *attachment;
    const struct target *target;
    const attach_event_array *events;
    bool inherit, wait_for_exec;
    const struct attach_event *failed; /* the event that was last refused */
    struct id_map tried;               /* (tid, CPU) */
    struct id_map covered;             /* (pid, CPU) for which some thread was opened */
    struct id_map refused;             /* pid */
    descriptor_array probes;           /* the last event of each thread and CPU that was opened */
};

bool attachment_may_go_on(struct attachment *attachment, struct error *err)
{
    if (!attachment->began_ns)
        attachment->began_ns = now_ns();
    if (now_ns() - attachment->began_ns < QUICK_ATTACH_NS || !signals_stop_is_pending())
        return true;
    error_set(err, 0, false, "stopped by a signal while attaching, after %s: there is no result",
              format_duration(now_ns() - attachment->began_ns).text);
    return fail_advice(err, "each thread is opened on each CPU. With sudo, --method cpu and "
                            "--cgroup open none.");
}

/* All events on one task, cgroup or CPU. Returns 0, or the errno of the first failure. */
static int open_events(struct opener *opener, int pid, uint32_t cpu, unsigned long flags)
{
    for (uint32_t i = 0; i < opener->events->count; i++) {
        const struct attach_event *event = &opener->events->items[i];
        struct perf_event_attr attr = event->attr;

        if (event->is_never_opened || (event->source && !event_exists_on_cpu(event->source, cpu)))
            continue;
        attr.read_format |= READING_FORMAT;
        attr.inherit = opener->inherit;
        /* Enabling later would race with the threads that inherit the event meanwhile. */
        attr.disabled = attr.enable_on_exec = opener->wait_for_exec;
        for (size_t timer = 0; !timer || (timer < MAX_TIMERS && event->timers_ns[timer]); timer++) {
            if (event->timers_ns[timer])
                attr.sample_period = event->timers_ns[timer];

            int fd = perf_event_open(&attr, pid, (int)cpu, flags);

            if (fd < 0) {
                opener->failed = event;
                return errno;
            }
            array_push(&opener->attachment->descriptors, (struct descriptor){fd, i, cpu});
            descriptor_limit_leave_room_after(fd);
        }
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
    /* Some PMUs cannot leave the kernel out, as an ordinary user must. */
    if (code == EINVAL && opener->failed->source && opener->failed->attr.exclude_kernel &&
        !opener->failed->source->attr.exclude_kernel)
        return refusal_fail_paranoid(opener->failed->source->name, 1, err);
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
    const descriptor_array *descriptors = &opener->attachment->descriptors;
    size_t count = descriptors->count;
    int code = open_events(opener, (int)tid, cpu, 0);
    struct perf_event_attr dummy = dummy_event();

    id_map_set(&opener->tried, tid, cpu, 1);
    if (!code) {
        id_map_set(&opener->covered, pid, cpu, 1);
        if (descriptors->count > count)
            array_push(&opener->probes, *array_last(descriptors));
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
                ok = attachment_may_go_on(opener->attachment, err) &&
                     open_on_thread(opener, process->pid, tids.items[i], cpu, err);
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
        size_t tried = opener->tried.count, opened = opener->probes.count;

        if (!pass(opener, processes, cpu, err))
            return false;
        if (opener->tried.count == tried)
            break;
        layers += (double)(opener->probes.count - opened) / (double)(opener->tried.count - tried);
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

/* The pause also lets a thread appear that was half born while its parent was opened. */
static enum escape_verdict pause_and_watch(const struct opener *opener,
                                           const process_stat_array *processes, bool churns)
{
    u32_array pids = {0};

    array_each (process, processes)
        if (!id_map_get(&opener->refused, process->pid, 0))
            array_push(&pids, process->pid);

    /* Reading the events of thousands of threads takes time, and only a new one can escape. */
    enum escape_verdict verdict =
        escape_watch(&pids, churns ? &opener->probes : &(descriptor_array){0});

    array_free(&pids);
    return verdict;
}

static bool open_on_threads(struct opener *opener, const u32_array *cpus, struct error *err)
{
    process_stat_array processes = {0};
    enum escape_verdict verdict = ESCAPE_NONE_SEEN;
    bool ok = true, again = true, churns = false;

    for (int sweeps = 1; ok && again; sweeps++) {
        size_t tried = opener->tried.count;

        if (sweeps > 1)
            verdict = pause_and_watch(opener, &processes, churns);
        processes.count = 0;
        target_list_processes(opener->target, &processes);
        ok = sweep(opener, &processes, cpus, err);
        churns |= opener->attachment->outrun || (sweeps > 1 && opener->tried.count > tried);

        uint32_t uncovered = uncovered_root(opener, &processes, cpus);

        if (uncovered)
            again =
                !id_map_get(&opener->refused, uncovered, 0) && sweeps < MAX_SWEEPS_WHILE_UNCOVERED;
        else if (verdict != ESCAPE_NONE_SEEN)
            again = sweeps < MAX_SWEEPS_WHILE_IN_DOUBT;
        else
            again =
                !opener->wait_for_exec && sweeps < (churns ? MIN_SWEEPS_UNDER_CHURN : MIN_SWEEPS);
    }
    opener->attachment->escaped |= verdict == ESCAPE_SEEN;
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
    array_free(&opener.probes);
    return ok;
}
