#include "record/probe/probe.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <errno.h>

#include "record/bpf/carried.h"
#include "record/probe/function_place.h"

CARRY_BPF_OBJECT(probe_object, "record/probe/probe.bpf.o")

_Static_assert(offsetof(struct probe_record, value) == PROBE_VALUE_OFFSET, "the event says so");

enum { EVERY_PROCESS = -1 };

struct probe {
    const struct event *event;
    const struct target *target;
    struct function_place place;
    struct bpf_object *object;
    ARRAY(struct bpf_link *) links;
};

static int map_fd(const struct probe *probe, const char *name)
{
    return bpf_object__find_map_fd_by_name(probe->object, name);
}

struct probe *probe_load(const struct event *event, const struct target *target, struct error *err)
{
    struct probe *probe = NEW(struct probe);

    *probe = (struct probe){event, target, {.fd = -1}};
    if (function_place_find(&probe->place, target, event->probe.binary, event->probe.function,
                            err) &&
        (probe->object = carried_open(probe_object(), "probe", err)) &&
        carried_load(probe->object, err))
        return probe;
    probe_free(probe);
    return NULL;
}

static void detach(struct probe *probe)
{
    array_each (link, &probe->links)
        bpf_link__destroy(*link);
    array_free(&probe->links);
}

void probe_free(struct probe *probe)
{
    if (!probe)
        return;
    detach(probe);
    bpf_object__close(probe->object);
    function_place_free(&probe->place);
    free(probe);
}

bool probe_set_output(struct probe *probe, bool shallow, uint32_t cpu, int fd, struct error *err)
{
    return bpf_map_update_elem(map_fd(probe, shallow ? "shallow_output" : "deep_output"), &cpu, &fd,
                               0) == 0 ||
           fail_errno(err, errno, "cannot send calls to CPU %u's ring", cpu);
}

static bool attach_to(struct probe *probe, pid_t pid, struct error *err)
{
    struct bpf_program *program = bpf_object__find_program_by_name(probe->object, "on_call");
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", probe->place.fd);
    array_each (offset, &probe->place.offsets) {
        struct bpf_link *link = bpf_program__attach_uprobe(program, false, pid, path, *offset);

        if (link)
            array_push(&probe->links, link);
        else if (errno == EACCES || errno == EPERM)
            return fail(err, "a uprobe needs root");
        else if (errno != ESRCH)
            return fail_errno(err, errno, "cannot put a uprobe on %s",
                              probe->event->probe.function);
    }
    return true;
}

/* A child may call the function before a probe could be put into it, so all processes get one. */
static bool follow_command(struct probe *probe, struct error *err)
{
    struct bpf_link *link =
        bpf_program__attach(bpf_object__find_program_by_name(probe->object, "on_fork"));

    if (!link)
        return fail_errno(err, errno, "cannot attach the BPF program on_fork");
    array_push(&probe->links, link);
    return bpf_map_update_elem(map_fd(probe, "members"), &probe->target->command_pidfd,
                               &(uint8_t){1}, 0) == 0 ||
           fail_errno(err, errno, "cannot follow the command");
}

static bool set_globals(struct probe *probe, struct error *err)
{
    const struct event *event = probe->event;
    struct probe_globals globals = {
        .argument = event->probe.argument,
        .is_int = event->fields.count && event->fields.items[0].size < sizeof(uint64_t),
        .weighs = event->weight_field != NULL,
        .only_members = probe->target->kind == TARGET_COMMAND,
    };

    return bpf_map_update_elem(map_fd(probe, ".bss"), &(int){0}, &globals, 0) == 0 ||
           fail_errno(err, errno, "cannot set up the BPF program");
}

bool probe_start(struct probe *probe, string_array *notes, struct error *err)
{
    const struct target *target = probe->target;
    const char *function = probe->event->probe.function;
    process_stat_array processes = {0};
    bool ok = set_globals(probe, err);

    if (target->kind == TARGET_PIDS) {
        target_list_processes(target, &processes);
        array_each (process, &processes)
            ok = ok && attach_to(probe, (pid_t)process->pid, err);
        array_push(notes, string_printf("processes that start from now on are not probed for %s; "
                                        "--cgroup would cover them.",
                                        function));
        array_free(&processes);
        return ok;
    }
    if (target->kind != TARGET_SYSTEM)
        array_push(notes,
                   string_printf("any process that calls %s of %s is slowed by microseconds a "
                                 "call; --pid would spare the others.",
                                 function, probe->place.path));
    return ok && (target->kind != TARGET_COMMAND || follow_command(probe, err)) &&
           attach_to(probe, EVERY_PROCESS, err);
}

void probe_stop(struct probe *probe, string_array *notes)
{
    struct probe_globals globals = {0};

    detach(probe);
    bpf_map_lookup_elem(map_fd(probe, ".bss"), &(int){0}, &globals);
    if (globals.has_sampled)
        array_push(notes, string_printf("%s was called too often to record each call. A sample "
                                        "stands for several, and weights are estimates.",
                                        probe->event->probe.function));
}

#else

struct probe *probe_load(const struct event *event UNUSED, const struct target *target UNUSED,
                         struct error *err)
{
    error_set(err, 0, false, "this " REC_NAME " was built without BPF");
    return NULL;
}

/* There is never a probe to call these with. */

void probe_free(struct probe *probe UNUSED)
{
}

bool probe_set_output(struct probe *probe UNUSED, bool shallow UNUSED, uint32_t cpu UNUSED,
                      int fd UNUSED, struct error *err UNUSED)
{
    return true;
}

bool probe_start(struct probe *probe UNUSED, string_array *notes UNUSED, struct error *err UNUSED)
{
    return true;
}

void probe_stop(struct probe *probe UNUSED, string_array *notes UNUSED)
{
}

#endif
