#include "record/count/count.h"

#include <errno.h>
#include <poll.h>

#include "format/support/file.h"
#include "format/support/text.h"
#include "record/count/counters.h"
#include "record/count/print.h"
#include "record/target/signals.h"

/* Not every end of a target can be waited for. */
#define TARGET_CHECK_NS (100 * NS_PER_MS)

struct run {
    const struct count_request *request;
    struct event_set set;
    struct target target;
    struct signals signals;
    struct output_file output;
    struct counters *counters;
    char *target_name;
    uint64_t start_ns;
    uint64_t printed_ns, end_ns; /* since the start */
    struct stop stop;
};

static bool check_targets(const struct count_request *request, const struct target_request *target,
                          struct error *err)
{
    bool on_cpus = target->system_wide || target->cgroup || request->cpus.count;
    int targets = (target->pids.count > 0) + (request->tids.count > 0) + (target->cgroup != NULL) +
                  (target->system_wide || (request->cpus.count && !target->cgroup));
    struct error not_a_number;
    uint64_t period;

    if (targets > 1)
        return fail_usage(err, "give only one of --pid, --thread-list, --cgroup, and --system-wide "
                               "or --cpu-list");
    if (!targets && !target->command.count)
        return fail_usage(err, "nothing to count: give a command, --pid, --thread-list, --cgroup, "
                               "--cpu-list or --system-wide");
    if (target->command.count && parse_number(target->command.items[0], &period, &not_a_number)) {
        error_set(err, 0, true, "--count takes no value");
        return fail_advice(err, "for a sample at every Nth event, as in perf, write --period N.");
    }
    if (ends_with(or_empty(request->output), ".html"))
        return fail_usage(err, "--count writes text, JSON or CSV, and %s would be no page",
                          request->output);
    if (request->by_cpu && !on_cpus)
        return fail_usage(err, "--separate-cpu needs --system-wide, --cpu-list or --cgroup");
    if (request->by_thread && !target->pids.count && !request->tids.count)
        return fail_usage(err, "--separate-thread needs --pid or --thread-list");
    return true;
}

static bool add_processes_of(const u32_array *tids, u32_array *pids, struct error *err)
{
    array_each (tid, tids) {
        uint64_t pid;

        if (!proc_read_status_number(*tid, "Tgid:", 10, &pid))
            return fail(err, "there is no thread %u", *tid);
        array_push(pids, (uint32_t)pid);
    }
    return true;
}

static char *name_of_list(const char *kind, const u32_array *numbers)
{
    struct buffer name = {0};

    buffer_printf(&name, "%s%s ", kind, plural(numbers->count));
    array_each (number, numbers)
        buffer_printf(&name, "%s%u", number == numbers->items ? "" : ",", *number);
    return buffer_take_string(&name);
}

static char *name_of_target(const struct count_request *request, const struct target *target)
{
    if (request->tids.count)
        return name_of_list("thread", &request->tids);
    if (target->kind == TARGET_PIDS)
        return string_printf("process%s %s", target->roots.count > 1 ? "es" : "", target->name);
    if (target->kind == TARGET_CGROUP)
        return string_printf("cgroup %s", target->name);
    return request->cpus.count ? name_of_list("CPU", &request->cpus) : string_copy(target->name);
}

static bool open_target(struct run *run, struct target_request wanted, struct error *err)
{
    const struct count_request *request = run->request;
    /* A program that reads the totals must not get the command's output among them. */
    bool keep_stdout =
        request->format != COUNT_TEXT && (!request->output || same_string(request->output, "-"));
    u32_array processes = {0};
    bool ok = add_processes_of(&request->tids, &processes, err);

    if (processes.count)
        wanted.pids = processes;
    wanted.system_wide |= request->cpus.count > 0;
    ok = ok && target_open(&run->target, &wanted, keep_stdout, err);
    array_free(&processes);
    if (ok)
        run->target_name = name_of_target(request, &run->target);
    return ok;
}

static bool start(struct run *run, const struct console *console, struct error *err)
{
    const char *path = run->request->output ? run->request->output : "-";

    if (!signals_open(&run->signals, &run->target, err) ||
        !output_file_open(&run->output, path, err))
        return false;
    run->counters = counters_open(run->request, &run->target, &run->set, err);
    if (!run->counters)
        return false;
    array_each (note, &run->set.notes)
        console_warn(console, "%s", *note);
    /* What came before this reading, while the counters were being opened, is left out. */
    counters_read(run->counters);
    run->start_ns = now_ns();
    if (run->target.kind != TARGET_COMMAND)
        console_note(console, "counting %s; stop with Ctrl-C.", run->target_name);
    return (!run->target.command.pid || command_release(&run->target.command, err)) &&
           output_file_commit(&run->output, true, err);
}

static bool print_totals(struct run *run, struct error *err)
{
    const total_array *totals = counters_read(run->counters);
    const struct count_report report = {
        .request = run->request,
        .target = run->target_name,
        .notes = &run->set.notes,
        .totals = totals,
        .from_ns = run->printed_ns,
        .to_ns = now_ns() - run->start_ns,
    };
    struct buffer text = {0};

    count_report_print(&report, &text);

    bool ok = output_file_write(&run->output, buffer_bytes(&text), err);

    buffer_free(&text);
    run->printed_ns = report.to_ns;
    return ok;
}

static enum stop_cause find_stop_cause(struct run *run, uint64_t at_ns)
{
    run->stop.signal = signals_read(run->signals.stop_fd);
    if (run->stop.signal.number)
        return STOP_SIGNAL;
    if (target_has_ended(&run->target))
        return command_has_ended(&run->target.command) ? STOP_COMMAND_EXITED : STOP_TARGET_ENDED;
    return at_ns >= run->end_ns ? STOP_DURATION : STOP_NONE;
}

static void wait_for(const struct run *run, uint64_t ns)
{
    struct pollfd fds[] = {{run->signals.stop_fd, POLLIN}, {run->target.end_fd, POLLIN}};

    ppoll(fds, COUNT_OF(fds), &(struct timespec){.tv_nsec = (long)MIN(ns, TARGET_CHECK_NS)}, NULL);
}

static bool count_until_stop(struct run *run, struct error *err)
{
    uint64_t step_ns = run->request->interval_ns ? run->request->interval_ns : UINT64_MAX;

    while (true) {
        uint64_t at_ns = now_ns() - run->start_ns;
        uint64_t next_ns = (run->printed_ns / step_ns + 1) * step_ns;
        uint64_t tend_ns = counters_tend(run->counters);

        run->stop.cause = find_stop_cause(run, at_ns);
        if (run->stop.cause)
            return print_totals(run, err);
        if (at_ns < next_ns)
            wait_for(run, MIN(tend_ns, MIN(next_ns, run->end_ns) - at_ns));
        else if (!print_totals(run, err))
            return false;
    }
}

static uint64_t planned_length_ns(const struct count_request *request)
{
    uint64_t length_ns;

    if (__builtin_mul_overflow(request->interval_ns, request->interval_limit, &length_ns) ||
        !length_ns)
        length_ns = UINT64_MAX;
    return request->duration_ns ? MIN(request->duration_ns, length_ns) : length_ns;
}

int count_run(const struct count_request *request, const struct event_request *events,
              const struct target_request *target, const struct console *console)
{
    struct run run = {
        .request = request,
        .target = {.command_pidfd = -1, .end_fd = -1},
        .signals = {.stop_fd = -1, .request_fd = -1},
        .end_ns = planned_length_ns(request),
    };
    struct event_request wanted = *events;
    struct error err = {0};
    int status = EXIT_SUCCESS;

    wanted.counting = wanted.on_threads = true;
    if (check_targets(request, target, &err) && event_set_resolve(&run.set, &wanted, &err) &&
        open_target(&run, *target, &err) && start(&run, console, &err) &&
        count_until_stop(&run, &err)) {
        signals_stop_command(&run.signals, &run.target, &run.stop);
        status = signals_await_command(&run.signals, &run.target, &run.stop, console);
    } else if (err.code != EPIPE) {
        status = console_fail(console, &err);
    }
    if (run.target.command.exit_status)
        status = run.target.command.exit_status;

    counters_close(run.counters);
    output_file_close(&run.output);
    signals_close(&run.signals);
    target_close(&run.target);
    event_set_free(&run.set);
    free(run.target_name);
    return status;
}
