#include "record/waits/tracer.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <unistd.h>

#include "format/support/file.h"
#include "record/bpf/carried.h"
#include "record/waits/sleepers.h"

CARRY_BPF_OBJECT(waits_object, "record/waits/waits.bpf.o")

/* Waits a second. Each is a sample or two, of some microseconds and some tens of bytes. */
enum { BUDGET_FOR_EACH_CPU = 500, MIN_BUDGET = 2000 };

static const char *const hooks[] = {"on_waking", "on_return", "on_fork"};

struct wait_tracer {
    const struct target *target;
    struct bpf_object *object;
    struct bpf_link *links[COUNT_OF(hooks)], *listing;
    uint64_t budget;
};

static int map_fd(const struct wait_tracer *tracer, const char *name)
{
    return bpf_object__find_map_fd_by_name(tracer->object, name);
}

static bool kernel_has_hook(void)
{
    struct btf *types = btf__load_vmlinux_btf();
    bool lacks = types && btf__find_by_name(types, "btf_trace_sched_exit_tp") < 0;

    btf__free(types);
    return !lacks;
}

static bool set_up(struct wait_tracer *tracer, struct error *err)
{
    const struct target *target = tracer->target;
    struct wait_globals globals = {target->kind == TARGET_SYSTEM   ? SCOPE_SYSTEM
                                   : target->kind == TARGET_CGROUP ? SCOPE_CGROUP
                                                                   : SCOPE_PROCESSES,
                                   (uint32_t)(NS_PER_S / tracer->budget)};

    if (!carried_load(tracer->object, err))
        return err->code != EPERM && !kernel_has_hook() && fail(err, "that needs Linux 6.16");
    if (target->kind == TARGET_CGROUP &&
        bpf_map_update_elem(map_fd(tracer, "target_cgroup"), &(int){0}, &target->cgroup.fd, 0) < 0)
        return fail(err, "that needs a cgroup of version 2");
    return bpf_map_update_elem(map_fd(tracer, ".bss"), &(int){0}, &globals, 0) == 0 ||
           fail_errno(err, errno, "cannot set up the BPF program");
}

struct wait_tracer *wait_tracer_load(const struct target *target, size_t cpu_count,
                                     struct error *err)
{
    struct wait_tracer *tracer = NEW(struct wait_tracer);

    tracer->target = target;
    tracer->budget = MAX(BUDGET_FOR_EACH_CPU * cpu_count, MIN_BUDGET);
    tracer->object = carried_open(waits_object(), "waits", err);
    if (tracer->object && set_up(tracer, err))
        return tracer;
    wait_tracer_free(tracer);
    return NULL;
}

static void detach_hooks(struct wait_tracer *tracer)
{
    for (size_t i = COUNT_OF(hooks); i-- > 0;) {
        bpf_link__destroy(tracer->links[i]);
        tracer->links[i] = NULL;
    }
}

void wait_tracer_free(struct wait_tracer *tracer)
{
    if (!tracer)
        return;
    detach_hooks(tracer);
    bpf_link__destroy(tracer->listing);
    bpf_object__close(tracer->object);
    free(tracer);
}

bool wait_tracer_set_output(struct wait_tracer *tracer, bool shallow, uint32_t cpu, int fd,
                            struct error *err)
{
    return bpf_map_update_elem(map_fd(tracer, shallow ? "shallow_output" : "deep_output"), &cpu,
                               &fd, 0) == 0 ||
           fail_errno(err, errno, "cannot send waits to CPU %u's ring", cpu);
}

const struct bpf_object *wait_tracer_object(const struct wait_tracer *tracer)
{
    return tracer ? tracer->object : NULL;
}

static struct bpf_link *attach(const struct wait_tracer *tracer, const char *name,
                               struct error *err)
{
    struct bpf_link *link =
        bpf_program__attach(bpf_object__find_program_by_name(tracer->object, name));

    if (!link)
        error_set(err, errno, false, "cannot attach the BPF program %s", name);
    return link;
}

/* A pid for which the map has no room is admitted as a member's child, or as it runs in the cgroup.
 */
static void list_first_pids(const struct wait_tracer *tracer)
{
    u32_array pids = {0};

    sleepers_list_processes(tracer->target, &pids);
    array_each (pid, &pids)
        bpf_map_update_elem(map_fd(tracer, "first_pids"), pid, &(uint8_t){1}, 0);
    array_free(&pids);
}

static bool run_iterator(const struct bpf_link *link, struct error *err)
{
    int fd = bpf_iter_create(bpf_link__fd(link));
    ssize_t size = -1;

    /* The kernel pauses after a million tasks that gave no output. */
    while (fd >= 0 && (size = read(fd, &(char){0}, 1)) < 0 && (errno == EAGAIN || errno == EINTR))
        continue;

    bool ok = size >= 0 || fail_errno(err, errno, "cannot go through the target's threads");

    close_fd(&fd);
    return ok;
}

/* The second pass finds threads that were born, behind the first, of one that it had not reached.
 */
static bool admit_threads(const struct wait_tracer *tracer, struct error *err)
{
    struct bpf_link *link = attach(tracer, "admit_threads", err);
    bool ok = link;

    for (int pass = 0; ok && pass < 2; pass++) {
        list_first_pids(tracer);
        ok = run_iterator(link, err);
    }
    bpf_link__destroy(link);
    return ok;
}

bool wait_tracer_start(struct wait_tracer *tracer, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (!(tracer->links[i] = attach(tracer, hooks[i], err)))
            return false;
    tracer->listing = attach(tracer, "list_open_waits", err);
    return tracer->listing && admit_threads(tracer, err);
}

void wait_tracer_stop(struct wait_tracer *tracer, string_array *notes)
{
    struct wait_globals globals = {0};

    detach_hooks(tracer);
    bpf_map_lookup_elem(map_fd(tracer, ".bss"), &(int){0}, &globals);
    if (globals.highest_doublings)
        array_push(
            notes,
            string_printf(
                "there were more than %s waits a second, so at times those under "
                "%s were only sampled; totals still hold.",
                format_count(tracer->budget).text,
                format_duration(WAIT_THRESHOLD_US * NS_PER_US << globals.highest_doublings).text));
}

int wait_tracer_list_open_waits(const struct wait_tracer *tracer)
{
    return bpf_iter_create(bpf_link__fd(tracer->listing));
}

#else

struct wait_tracer *wait_tracer_load(const struct target *target UNUSED, size_t cpu_count UNUSED,
                                     struct error *err)
{
    error_set(err, 0, false, "this " REC_NAME " was built without BPF");
    return NULL;
}

/* There is never a tracer to call these with. */

void wait_tracer_free(struct wait_tracer *tracer UNUSED)
{
}

bool wait_tracer_set_output(struct wait_tracer *tracer UNUSED, bool shallow UNUSED,
                            uint32_t cpu UNUSED, int fd UNUSED, struct error *err UNUSED)
{
    return true;
}

bool wait_tracer_start(struct wait_tracer *tracer UNUSED, struct error *err UNUSED)
{
    return true;
}

void wait_tracer_stop(struct wait_tracer *tracer UNUSED, string_array *notes UNUSED)
{
}

int wait_tracer_list_open_waits(const struct wait_tracer *tracer UNUSED)
{
    return -1;
}

#endif
