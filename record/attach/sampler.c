#include "record/attach/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "format/support/file.h"
#include "record/attach/timers.h"
#include "record/host/descriptor_limit.h"
#include "record/host/host.h"

#define SIDE_BAND_RING_BYTES (512 * KIB)

#define MIN_UNSHARED 0.98

/* Rings are locked memory, and take at most this part of the machine's unless the user insists. */
enum { MEMORY_SHARE = 32 };

static enum tape_kind kind_of(const struct descriptor *descriptor)
{
    return descriptor->event == SIDE_BAND_EVENT ? TAPE_SIDE_BAND : TAPE_SAMPLES;
}

static struct sampled_cpu *find_cpu(const struct sampler *sampler, uint32_t number)
{
    array_each (cpu, &sampler->cpus)
        if (cpu->rings.cpu == number)
            return cpu;
    return NULL;
}

static bool add_cpu(struct sampler *sampler, uint32_t number, struct error *err)
{
    struct sampled_cpu cpu = {.generation = host_cpu_generation(number), .online = true};

    if (!cpu_rings_open(&cpu.rings, number, sampler->sizes,
                        plan_wake_bytes(&sampler->plan, sampler->sizes.samples_bytes), err))
        return false;
    array_push(&sampler->cpus, cpu);
    descriptor_limit_leave_room_after(cpu.rings.side_band.fd);
    return true;
}

static void close_rings(struct sampler *sampler)
{
    array_each (cpu, &sampler->cpus)
        cpu_rings_close(&cpu->rings);
    array_free(&sampler->cpus);
}

static bool try_rings(struct sampler *sampler, struct error *err)
{
    array_each (number, &sampler->header->cpus) {
        if (!add_cpu(sampler, *number, err)) {
            close_rings(sampler);
            return false;
        }
    }
    return true;
}

static struct ring_sizes wanted_sizes(const struct sampler *sampler, uint64_t chosen_bytes)
{
    struct ring_sizes sizes = {plan_wanted_ring_bytes(&sampler->plan), SIDE_BAND_RING_BYTES};
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t share_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * page_bytes / MEMORY_SHARE;

    if (chosen_bytes) {
        for (sizes.samples_bytes = page_bytes; sizes.samples_bytes < chosen_bytes;)
            sizes.samples_bytes *= 2;
        /* As large as the other, but a stack copy is no reason for a huge one. */
        sizes.side_band_bytes = MIN(MAX(sizes.samples_bytes, 16 * KIB), 8 * SIDE_BAND_RING_BYTES);
        return sizes;
    }
    while (ring_sizes_total(sizes) * sampler->header->cpus.count > share_bytes &&
           ring_sizes_shrink(&sizes))
        continue;
    return sizes;
}

/* What is left of the user's allowance cannot be read, so this tries ever smaller rings. */
static bool open_rings(struct sampler *sampler, uint64_t chosen_bytes, struct error *err)
{
    struct ring_sizes wanted = sampler->sizes = wanted_sizes(sampler, chosen_bytes);
    size_t cpu_count = sampler->header->cpus.count;
    struct rlimit limit = {0};

    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    while (!try_rings(sampler, err)) {
        if (err->code != EPERM && err->code != ENOMEM)
            return false;
        if (ring_sizes_shrink(&sampler->sizes))
            continue;
        return err->code == EPERM &&
               refusal_fail_locked_memory(ring_sizes_total(sampler->sizes) * cpu_count, cpu_count,
                                          err);
    }
    if (sampler->sizes.samples_bytes < wanted.samples_bytes)
        array_push(&sampler->header->notes,
                   string_printf("rings hold %s a CPU, not %s, for lack of locked memory "
                                 "(perf_event_mlock_kb is %d, and 'ulimit -l' allows %s more).",
                                 format_size(sampler->sizes.samples_bytes).text,
                                 format_size(wanted.samples_bytes).text,
                                 (int)host_kernel_setting("perf_event_mlock_kb", 0),
                                 format_size(limit.rlim_max).text));
    return true;
}

static bool check_sample_fits(const struct sampler *sampler, struct error *err)
{
    uint64_t stack_bytes = sampler->plan.stack_bytes, ring_bytes = sampler->sizes.samples_bytes;

    if (2 * stack_bytes <= ring_bytes)
        return true;
    error_set(err, 0, false, "rings of %s are too small for stack copies of %s",
              format_size(ring_bytes).text, format_size(stack_bytes).text);
    return fail_advice(err, "lower --stack-size, or raise --ring-size and 'ulimit -l'.");
}

static bool attach(struct sampler *sampler, const u32_array *cpus, struct error *err)
{
    struct attachment *attachment = &sampler->attachment;
    bool ok = attachment_add(attachment, sampler->target, sampler->header->method,
                             &sampler->plan.events, cpus, err);

    for (; sampler->listed_count < attachment->descriptors.count; sampler->listed_count++) {
        const struct descriptor *descriptor = &attachment->descriptors.items[sampler->listed_count];
        uint64_t id;

        if (ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &id) == 0)
            array_push(&sampler->header->events.items[descriptor->event].ids, id);
        else if (ok)
            ok = fail_errno(err, errno, "cannot read an event's id");
    }
    return ok;
}

static void note_attachment(const struct sampler *sampler)
{
    const struct attachment *attachment = &sampler->attachment;
    struct tape_header *header = sampler->header;
    bool samples_kernel = false;

    if (descriptor_limit() > sampler->target->first_descriptor_limit)
        array_push(&header->notes,
                   string_printf("the limit on descriptors is raised to %s, for %s events.",
                                 format_count(descriptor_limit()).text,
                                 format_count(attachment->descriptors.count).text));
    if (attachment->refused_descendants)
        array_push(&header->notes,
                   string_printf("%zu of the target's descendants belong to another user or are "
                                 "not dumpable, and are left out; root can record them.",
                                 attachment->refused_descendants));
    if (attachment->escaped)
        array_push(&header->notes,
                   string_copy("threads start and end too fast to be opened, and some are left "
                               "out; with sudo, --method cpu misses none."));
    array_each (event, &header->events)
        samples_kernel |= !event->exclude_kernel;
    if (samples_kernel && !header->kernel_text && !host_shows_kernel_addresses())
        array_push(&header->notes,
                   string_printf("kernel functions will have no names: kptr_restrict is %d, and "
                                 "hides their addresses. They need CAP_SYSLOG and 1 or less.",
                                 (int)host_kernel_setting("kptr_restrict", 0)));
}

static bool probe_host(struct sampler *sampler, struct error *err)
{
    struct plan_host *host = &sampler->host;

    if (!host_online_cpus(&sampler->header->cpus, err) ||
        !permissions_probe(&host->permissions, sampler->header->cpus.items[0], err))
        return false;
    host->features = kernel_features_probe();
    host->max_rate_hz = host_max_sample_rate_hz();
    return true;
}

/* Without BPF, switches are sampled, and on whole CPUs every process would pay for that. */
static enum method_choice prepare_for_waits(struct sampler *sampler, enum method_choice method)
{
    struct error why = {0};
    bool spares_others = method == METHOD_AUTO && target_is_processes(sampler->target);

    if (!sampler->host.permissions.all_cpus || !sampler->host.permissions.kernel)
        error_set(&why, 0, false, "that needs root, or CAP_BPF and CAP_PERFMON");
    else if (method == METHOD_INHERIT)
        error_set(&why, 0, false, "that does not work with --method inherit");
    else
        sampler->wait_tracer = wait_tracer_load(sampler->target, sampler->header->cpus.count, &why);
    sampler->host.traces_waits = sampler->wait_tracer;
    if (sampler->wait_tracer)
        return method;

    bool by_frame_pointers =
        sampler->host.permissions.kernel && sampler->header->call_graph == CALL_GRAPH_AUTO;

    array_push(&sampler->header->notes,
               string_printf("waits are recorded without their wakers: %s. Every switch%s is "
                             "recorded instead%s.",
                             why.cause, method == METHOD_CPU ? " on the host" : "",
                             by_frame_pointers ? ", with the stack that frame pointers give; "
                                                 "--call-graph dwarf needs none"
                                               : ""));
    return spares_others ? METHOD_INHERIT : method;
}

static bool load_probes(struct sampler *sampler, struct error *err)
{
    array_each (event, &sampler->events.events) {
        struct probe **probe = array_add(&sampler->probes);

        if (!event->probe.function)
            continue;
        if (!sampler->host.permissions.all_cpus)
            return fail(err, "event %s: a uprobe needs root", event->name) ||
                   fail_advice(err, "run it with sudo.");
        if (sampler->header->method != ATTACH_CPU)
            return fail_usage(err, "event %s: a uprobe needs --method cpu", event->name);
        if (!(*probe = probe_load(event, sampler->target, err)))
            return fail_context(err, "event %s", event->name);
    }
    return true;
}

bool sampler_open(struct sampler *sampler, const struct sampling_request *request,
                  const struct target *target, struct tape_header *header, struct error *err)
{
    sampler->target = target;
    sampler->header = header;
    if (!probe_host(sampler, err) ||
        !plan_choose_method(request->off_cpu ? prepare_for_waits(sampler, request->method)
                                             : request->method,
                            target->kind, &sampler->host.permissions, &header->method, err))
        return false;

    struct event_request events = request->events;

    events.on_threads = header->method == ATTACH_INHERIT;
    if (!event_set_resolve(&sampler->events, &events, err) || !load_probes(sampler, err))
        return false;
    array_each (note, &sampler->events.notes)
        array_push(&header->notes, string_copy(*note));
    if (!plan_make(&sampler->plan, request, &sampler->events, &sampler->host, header, err) ||
        !open_rings(sampler, request->ring_bytes, err))
        return false;
    plan_fit_ring(&sampler->plan, request, sampler->sizes.samples_bytes, header);
    for (size_t i = 0; i < header->events.count; i++)
        timers_choose(&sampler->plan.events.items[i], &header->events.items[i], header->method);
    if (!check_sample_fits(sampler, err) || !attach(sampler, &header->cpus, err))
        return false;
    note_attachment(sampler);
    return true;
}

void sampler_close(struct sampler *sampler)
{
    wait_tracer_free(sampler->wait_tracer);
    array_each (probe, &sampler->probes)
        probe_free(*probe);
    array_free(&sampler->probes);
    descriptors_close(&sampler->attachment.descriptors);
    close_rings(sampler);
    plan_free(&sampler->plan);
    event_set_free(&sampler->events);
}

static bool tell_program(struct sampler *sampler, const struct descriptor *descriptor,
                         struct error *err)
{
    const struct attach_event *event = &sampler->plan.events.items[descriptor->event];

    if (sampler->header->events.items[descriptor->event].role == EVENT_WAITS)
        return wait_tracer_set_output(sampler->wait_tracer, event->is_shallow, descriptor->cpu,
                                      descriptor->fd, err);
    return !event->source || !event->source->probe.function ||
           probe_set_output(sampler->probes.items[event->source - sampler->events.events.items],
                            event->is_shallow, descriptor->cpu, descriptor->fd, err);
}

bool sampler_start_programs(struct sampler *sampler, struct error *err)
{
    array_each (probe, &sampler->probes)
        if (*probe && !probe_start(*probe, &sampler->header->notes, err))
            return false;
    return !sampler->wait_tracer || wait_tracer_start(sampler->wait_tracer, err);
}

void sampler_stop_programs(struct sampler *sampler, string_array *notes)
{
    array_each (probe, &sampler->probes)
        if (*probe)
            probe_stop(*probe, notes);
    if (sampler->wait_tracer)
        wait_tracer_stop(sampler->wait_tracer, notes);
}

bool sampler_connect(struct sampler *sampler, enum tape_kind kind, struct error *err)
{
    const struct sampled_cpu *cpu = NULL;

    array_each (descriptor, &sampler->attachment.descriptors) {
        if (descriptor->connected || kind_of(descriptor) != kind)
            continue;
        if (descriptor->event == SIDE_BAND_EVENT && sampler->header->method == ATTACH_INHERIT &&
            !attachment_may_go_on(&sampler->attachment, err))
            return false;
        if (!cpu || cpu->rings.cpu != descriptor->cpu)
            cpu = find_cpu(sampler, descriptor->cpu);
        descriptor->connected = true;
        if (ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT,
                  kind == TAPE_SAMPLES ? cpu->rings.samples.fd : cpu->rings.side_band.fd) < 0)
            return fail_errno(err, errno, "cannot send an event to CPU %u's ring", descriptor->cpu);
        if (!tell_program(sampler, descriptor, err))
            return false;
    }
    return true;
}

static uint64_t read_lost(const struct descriptor *descriptor)
{
    struct event_reading reading;

    descriptor_read(descriptor, &reading);
    return reading.lost;
}

static void close_events_on(struct sampler *sampler, uint32_t cpu)
{
    struct attachment *attachment = &sampler->attachment;
    size_t kept = 0;

    array_each (descriptor, &attachment->descriptors) {
        if (descriptor->cpu != cpu) {
            attachment->descriptors.items[kept++] = *descriptor;
            continue;
        }
        sampler->closed_lost[kind_of(descriptor)] += read_lost(descriptor);
        close_fd(&descriptor->fd);
    }
    sampler->listed_count = attachment->descriptors.count = kept;
}

/* Events on a CPU die when it goes offline. Those on threads come back with it. */
static bool needs_events(struct sampler *sampler, struct sampled_cpu *cpu)
{
    uint64_t generation = host_cpu_generation(cpu->rings.cpu);
    bool returned = !cpu->online || generation != cpu->generation;

    cpu->generation = generation;
    return returned && sampler->header->method == ATTACH_CPU;
}

static bool list_has(const u32_array *numbers, uint32_t wanted)
{
    array_each (number, numbers)
        if (*number == wanted)
            return true;
    return false;
}

bool sampler_follow_cpus(struct sampler *sampler, u32_array *added, struct error *err)
{
    u32_array online = {0};
    bool ok = true;

    if (!host_online_cpus(&online, &(struct error){0}))
        online.count = 0;
    array_each (number, &online) {
        struct sampled_cpu *cpu = find_cpu(sampler, *number);

        if (cpu && needs_events(sampler, cpu)) {
            close_events_on(sampler, *number);
            array_push(added, *number);
        } else if (!list_has(&sampler->header->cpus, *number)) {
            array_push(&sampler->header->cpus, *number);
            if (add_cpu(sampler, *number, err))
                array_push(added, *number);
            else
                ok = false;
        }
    }
    array_each (cpu, &sampler->cpus)
        cpu->online = !online.count || list_has(&online, cpu->rings.cpu);
    array_free(&online);
    return (!added->count || attach(sampler, added, err)) && ok;
}

void sampler_disable(struct sampler *sampler, enum tape_kind kind)
{
    array_each (descriptor, &sampler->attachment.descriptors)
        if (kind_of(descriptor) == kind)
            ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t sampler_read_lost(const struct sampler *sampler, enum tape_kind kind)
{
    uint64_t lost = sampler->closed_lost[kind];

    array_each (descriptor, &sampler->attachment.descriptors)
        if (sampler->host.features.lost_count && kind_of(descriptor) == kind)
            lost += read_lost(descriptor);
    return lost;
}

void sampler_note_shared_counters(const struct sampler *sampler, string_array *notes)
{
    for (uint32_t event = 0; event < sampler->header->events.count; event++) {
        const struct tape_event *described = &sampler->header->events.items[event];
        double share = 1;

        if (described->type != PERF_TYPE_SOFTWARE && described->type != PERF_TYPE_TRACEPOINT)
            share = descriptors_share_running(
                &sampler->attachment.descriptors, event,
                sampler->header->method == ATTACH_INHERIT ? sampler->cpus.count : 1);
        if (share < MIN_UNSHARED)
            array_push(notes, string_printf("%s had a counter for only %.0f%% of the time, and its "
                                            "weights are of that time; "
                                            "record fewer events at once.",
                                            described->name, 100 * share));
    }
}
