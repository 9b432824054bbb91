#include "record/attach/plan.h"

#include <asm/perf_regs.h>

#include "record/probe/shared.h"
#include "record/pump/record_copy.h"
#include "record/waits/shared.h"

#define BIT(number) (UINT64_C(1) << (number))
#define BITS(first, last) (BIT((last) + 1) - BIT(first))

/*
 * The registers that unwind rules use; assembly may keep its frame in any. Under `fp` a leaf may
 * have no frame, and the kernel's chain then skips its caller; so the place where a return address
 * lies at entry is copied too.
 */
#if defined(__x86_64__)
#define UNWIND_REGISTERS                                                                           \
    (BITS(PERF_REG_X86_AX, PERF_REG_X86_IP) | BITS(PERF_REG_X86_R8, PERF_REG_X86_R15))
#define LEAF_REGISTERS 0
#define LEAF_STACK_BYTES 8
#else
#define UNWIND_REGISTERS BITS(PERF_REG_ARM64_X19, PERF_REG_ARM64_PC)
#define LEAF_REGISTERS BIT(PERF_REG_ARM64_LR)
#define LEAF_STACK_BYTES 0
#endif

enum {
    PLAIN_SAMPLE_BYTES = 256,
    GUESSED_RATE_HZ = 2000, /* of an event that fires by count */
    /* How long a ring should last, half of it while the pump waits for a CPU; and the least. */
    WANTED_HOLD_MS = 240,
    MIN_HOLD_MS = 60,
    /* Whole stacks are worth more than a high rate, down to this one. */
    FAIR_RATE_HZ = 249,
    FAIR_STACK_BYTES = 8192,
    MIN_RATE_HZ = 19,
    /* Page faults or switches that are sampled more closely than this come too often for a copy. */
    MIN_COPYING_PERIOD = 100,
};

/* The kernel counts its ids up from 1. */
#define ID_OF_NO_DESCRIPTOR (UINT64_C(1) << 62)

#define MIN_WANTED_RING_BYTES (512 * KIB)
#define MAX_WANTED_RING_BYTES (64 * MIB)
/* Of all CPUs together. The default rate of masked stacks fits on up to 64, and 249 Hz on 256. */
#define MAX_WANTED_TOTAL_BYTES (256 * MIB)

struct perf_event_attr plan_dummy_event(void)
{
    struct perf_event_attr attr = dummy_event();

    attr.sample_type = TAPE_SAMPLE_ID;
    attr.sample_id_all = 1;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    return attr;
}

struct kernel_features kernel_features_probe(void)
{
    struct perf_event_attr cgroups = dummy_event(), lost_count = cgroups;

    cgroups.sample_type = PERF_SAMPLE_CGROUP;
    cgroups.cgroup = 1;
    lost_count.read_format = PERF_FORMAT_LOST;
    return (struct kernel_features){
        .cgroups = !try_event(&cgroups, 0, -1),
        .lost_count = !try_event(&lost_count, 0, -1),
    };
}

bool plan_choose_method(enum method_choice choice, enum target_kind target,
                        const struct permissions *permissions, enum attach_method *method,
                        struct error *err)
{
    const char *needs_cpus = target == TARGET_SYSTEM   ? "--system-wide"
                             : target == TARGET_CGROUP ? "--cgroup"
                             : choice == METHOD_CPU    ? "--method cpu"
                                                       : NULL;

    if (needs_cpus && !permissions->all_cpus)
        return refusal_fail_paranoid(needs_cpus, 0, err);
    *method = choice != METHOD_INHERIT && permissions->all_cpus ? ATTACH_CPU : ATTACH_INHERIT;
    return true;
}

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* 0 for an event that fires by count. */
static uint64_t rate_hz(const struct perf_event_attr *attr)
{
    if (attr->freq)
        return attr->sample_freq;
    return is_clock(attr) ? MAX(NS_PER_S / attr->sample_period, 1) : 0;
}

/* A clock gets a fixed period, so that its samples need not carry one. */
static void set_rate(struct perf_event_attr *attr, struct tape_event *described, uint64_t hz)
{
    attr->freq = !is_clock(attr);
    attr->sample_period = attr->freq ? hz : NS_PER_S / MAX(hz, 1);
    described->frequency_hz = hz;
}

/* BPF keeps to a budget, and fields are asked for in order to see them by their callers. */
static bool comes_too_often_for_a_copy(const struct perf_event_attr *attr)
{
    if (attr->sample_type & PERF_SAMPLE_RAW)
        return false;
    return attr->type == PERF_TYPE_TRACEPOINT ||
           (!rate_hz(attr) && attr->sample_period < MIN_COPYING_PERIOD);
}

/* With `stack_bytes` of 0, the kernel's chain is all there is. */
static void ask_for_stacks(struct perf_event_attr *attr, bool masked, uint64_t stack_bytes)
{
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    /*
     * A precise event's registers are of an earlier instruction than the one that was interrupted.
     */
    attr->exclude_callchain_user = !masked && !attr->precise_ip;
    attr->sample_regs_user = stack_bytes ? UNWIND_REGISTERS : LEAF_REGISTERS;
    attr->sample_stack_user = stack_bytes ? (uint32_t)stack_bytes : LEAF_STACK_BYTES;
    attr->sample_type |= attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0;
    attr->sample_type |= attr->sample_stack_user ? PERF_SAMPLE_STACK_USER : 0;
}

static void describe(const struct perf_event_attr *attr, struct tape_event *described)
{
    described->type = attr->type;
    described->config = attr->config;
    described->sample_type = attr->sample_type;
    described->read_format = attr->read_format;
    described->sample_regs_user = attr->sample_regs_user;
    described->sample_stack_user = attr->sample_stack_user;
    described->sample_id_all = attr->sample_id_all;
    described->exclude_user = attr->exclude_user;
    described->exclude_kernel = attr->exclude_kernel;
    described->period = attr->freq ? 0 : attr->sample_period;
}

struct planner {
    struct plan *plan;
    const struct plan_host *host;
    struct tape_header *header;
    bool of_processes;
    uint64_t stack_bytes;
    bool stack_was_chosen, left_kernel_out;
};

static void add_stacks(struct planner *planner, struct perf_event_attr *attr,
                       struct tape_event *described)
{
    enum call_graph call_graph = planner->header->call_graph;
    bool copies = call_graph == CALL_GRAPH_DWARF ||
                  (call_graph == CALL_GRAPH_AUTO && !comes_too_often_for_a_copy(attr));

    described->masked = call_graph != CALL_GRAPH_DWARF;
    ask_for_stacks(attr, described->masked, copies ? planner->stack_bytes : 0);
    if (copies)
        planner->plan->stack_bytes = MAX(planner->plan->stack_bytes, planner->stack_bytes);
}

static void add_event(struct planner *planner, struct attach_event event,
                      struct tape_event described)
{
    struct perf_event_attr *attr = &event.attr;

    attr->sample_type |= TAPE_SAMPLE_ID;
    attr->sample_id_all = attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->read_format = planner->host->features.lost_count ? PERF_FORMAT_LOST : 0;
    if (attr->sample_period) {
        attr->sample_type |= RECORD_SAMPLE_START;
        /* With a fixed period, this would make a software event sample every occurrence. */
        attr->sample_type |= attr->freq ? PERF_SAMPLE_PERIOD : 0;
        if (planner->host->features.cgroups && !planner->of_processes)
            attr->sample_type |= PERF_SAMPLE_CGROUP;
        if (planner->header->call_graph != CALL_GRAPH_NONE)
            add_stacks(planner, attr, &described);
    }
    describe(attr, &described);
    array_push(&planner->plan->events, event);
    array_push(&planner->header->events, described);
}

static void add_side_band(struct planner *planner)
{
    struct perf_event_attr attr = dummy_event();

    attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
    attr.cgroup = planner->host->features.cgroups && !planner->of_processes;
    add_event(planner, (struct attach_event){attr},
              (struct tape_event){string_copy("side-band"), EVENT_SIDE_BAND});
}

static void limit_rate(struct planner *planner, const char *name, struct perf_event_attr *attr,
                       struct tape_event *described)
{
    uint64_t max_hz = planner->host->max_rate_hz;

    if (rate_hz(attr) > max_hz) {
        array_push(&planner->header->notes,
                   string_printf("%s is sampled at %s Hz, not %s Hz: that is the limit in "
                                 "kernel.perf_event_max_sample_rate.",
                                 name, format_count(max_hz).text,
                                 format_count(rate_hz(attr)).text));
        set_rate(attr, described, max_hz);
    } else if (attr->freq) {
        set_rate(attr, described, attr->sample_freq);
    }
}

static void add_with_stack_limit(const struct planner *planner, struct attach_event event,
                                 struct tape_event described, uint64_t max_stack_bytes)
{
    struct planner limited = *planner;

    limited.stack_bytes = MIN(limited.stack_bytes, max_stack_bytes);
    add_event(&limited, event, described);
}

static struct tape_event with_fields(struct tape_event described, const struct event *event)
{
    described.name = string_copy(event->name);
    described.weight_field = event->weight_field ? string_copy(event->weight_field) : NULL;
    described.period_is_raw = event->probe.function;
    array_each (field, &event->fields)
        wire_copy(&sample_field_schema, field, array_add(&described.fields));
    return described;
}

static bool add_sampling(struct planner *planner, const struct event *event, struct error *err)
{
    struct perf_event_attr attr = event->attr;
    struct tape_event described = {.role = EVENT_SAMPLING};

    if (!attr.exclude_kernel && !planner->host->permissions.kernel) {
        if (event->modes_chosen) {
            refusal_fail_paranoid("sampling the kernel", 1, err);
            return fail_context(err, "%s", event->name);
        }
        attr.exclude_kernel = attr.exclude_hv = planner->left_kernel_out = true;
    }
    /* Some hardware refuses this bit, and hardly counts while it is idle anyway. */
    attr.exclude_idle |= planner->of_processes && attr.type == PERF_TYPE_SOFTWARE;
    limit_rate(planner, event->name, &attr, &described);
    attr.sample_type |= event->fields.count || event->probe.function ? PERF_SAMPLE_RAW : 0;
    if (event->probe.function)
        add_with_stack_limit(planner, (struct attach_event){attr, event, .is_shallow = true},
                             with_fields(described, event), PROBE_SHALLOW_STACK_BYTES);

    bool has_no_budget = attr.type == PERF_TYPE_TRACEPOINT && !planner->stack_was_chosen &&
                         planner->header->call_graph == CALL_GRAPH_AUTO;

    add_with_stack_limit(planner, (struct attach_event){attr, event}, with_fields(described, event),
                         has_no_budget ? FAIR_STACK_BYTES : STACK_COPY_MAX_BYTES);
    return true;
}

static void add_off_cpu(struct planner *planner)
{
    struct perf_event_attr attr = dummy_event();

    attr.context_switch = 1;
    if (planner->host->permissions.kernel) {
        attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
        attr.sample_period = 1;
        attr.exclude_kernel = 0;
    } else {
        planner->left_kernel_out = true;
    }
    add_event(planner, (struct attach_event){attr},
              (struct tape_event){string_copy("off-cpu"), EVENT_OFF_CPU});
}

/* Even without stacks, the kernel's frames tell a wait's kind and its waker. */
static const struct perf_event_attr whole_waits = {
    .size = sizeof whole_waits,
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_BPF_OUTPUT,
    .sample_period = 1,
    .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_CALLCHAIN,
    .exclude_callchain_user = 1,
};

static void add_traced_waits(struct planner *planner)
{
    add_with_stack_limit(planner, (struct attach_event){whole_waits, .is_shallow = true},
                         (struct tape_event){string_copy("off-cpu"), EVENT_WAITS},
                         SHALLOW_STACK_BYTES);
    planner->plan->open_waits_event = (uint32_t)planner->plan->events.count;
    add_event(planner, (struct attach_event){whole_waits},
              (struct tape_event){string_copy("off-cpu"), EVENT_WAITS});
}

/* Its samples go through no ring, and so have no say in the rings' size. */
static void add_sleepers(struct planner *planner)
{
    struct plan *plan = planner->plan;
    uint64_t stack_bytes = plan->stack_bytes;

    plan->open_waits_event = (uint32_t)plan->events.count;
    add_event(planner, (struct attach_event){whole_waits, .is_never_opened = true},
              (struct tape_event){string_copy("off-cpu"), EVENT_WAITS});
    array_last(&plan->events)->attr.sample_period = 0;
    array_push(&array_last(&planner->header->events)->ids, ID_OF_NO_DESCRIPTOR);
    plan->stack_bytes = stack_bytes;
}

bool plan_make(struct plan *plan, const struct sampling_request *request,
               const struct event_set *events, const struct plan_host *host,
               struct tape_header *header, struct error *err)
{
    bool of_processes = header->target_kind == TARGET_COMMAND || header->target_kind == TARGET_PIDS;
    struct planner planner = {plan, host, header, of_processes};

    planner.stack_bytes = request->stack_bytes ? (request->stack_bytes + 7) / 8 * 8 : UINT64_MAX;
    planner.stack_bytes = MIN(planner.stack_bytes, STACK_COPY_MAX_BYTES);
    planner.stack_was_chosen = request->stack_bytes;
    plan->cpu_count = header->cpus.count;
    add_side_band(&planner);
    array_each (event, &events->events)
        if (!add_sampling(&planner, event, err))
            return false;
    if (host->traces_waits) {
        add_traced_waits(&planner);
    } else if (request->off_cpu) {
        if (header->target_kind != TARGET_COMMAND)
            add_sleepers(&planner);
        add_off_cpu(&planner);
    }
    if (planner.left_kernel_out)
        array_push(
            &header->notes,
            string_printf("only user code is sampled%s: perf_event_paranoid is %d, and kernel "
                          "samples need 1 or less, root or CAP_PERFMON.",
                          request->off_cpu ? ", and waits have no stacks" : "",
                          host->permissions.paranoid_level));
    return true;
}

void plan_free(struct plan *plan)
{
    array_free(&plan->events);
}

/* On a busy CPU. A sample takes its whole stack size in the ring, however little of it is used. */
static uint64_t bytes_in(const struct plan *plan, uint64_t ms)
{
    uint64_t bytes_per_s = 0;

    array_each (event, &plan->events) {
        const struct perf_event_attr *attr = &event->attr;

        if (attr->sample_period)
            bytes_per_s += (rate_hz(attr) ? rate_hz(attr) : GUESSED_RATE_HZ) *
                           (PLAIN_SAMPLE_BYTES + attr->sample_stack_user);
    }
    return bytes_per_s * ms / 1000;
}

uint64_t plan_wanted_ring_bytes(const struct plan *plan)
{
    uint64_t bytes = MIN_WANTED_RING_BYTES, wanted_bytes = bytes_in(plan, WANTED_HOLD_MS);

    /* Switches come in bursts that no rate foretells. */
    if (array_last(&plan->events)->attr.context_switch)
        bytes *= 8;
    /* Nor does any foretell the calls that fields are recorded of. */
    array_each (event, &plan->events)
        if (event->source && event->attr.sample_type & PERF_SAMPLE_RAW && plan->stack_bytes)
            wanted_bytes = MAX_WANTED_RING_BYTES;
    while (bytes < wanted_bytes && bytes < MAX_WANTED_RING_BYTES &&
           2 * bytes * plan->cpu_count <= MAX_WANTED_TOTAL_BYTES)
        bytes *= 2;
    return bytes;
}

uint64_t plan_wake_bytes(const struct plan *plan, uint64_t ring_bytes)
{
    array_each (event, &plan->events)
        if (event->attr.context_switch || (event->attr.sample_period && !rate_hz(&event->attr)))
            return ring_bytes / 4;
    return ring_bytes / (ring_bytes >= bytes_in(plan, WANTED_HOLD_MS) ? 2 : 4);
}

/* Halves each rate that is still the default one, `*hz`. */
static bool halve_rate(struct plan *plan, struct tape_header *header, uint64_t *hz, uint64_t min_hz)
{
    uint64_t lower_hz = MAX(*hz / 2, min_hz);
    bool changed = false;

    for (size_t i = 0; lower_hz < *hz && i < plan->events.count; i++) {
        if (header->events.items[i].frequency_hz == *hz) {
            set_rate(&plan->events.items[i].attr, &header->events.items[i], lower_hz);
            changed = true;
        }
    }
    *hz = changed ? lower_hz : *hz;
    return changed;
}

static bool halve_stack(struct plan *plan)
{
    if (plan->stack_bytes <= FAIR_STACK_BYTES)
        return false;
    plan->stack_bytes = (plan->stack_bytes / 2 + KIB - 1) / KIB * KIB;
    array_each (event, &plan->events)
        if (event->attr.sample_stack_user > plan->stack_bytes)
            event->attr.sample_stack_user = (uint32_t)plan->stack_bytes;
    return true;
}

void plan_fit_ring(struct plan *plan, const struct sampling_request *request, uint64_t ring_bytes,
                   struct tape_header *header)
{
    bool rate_is_free = !request->events.frequency_hz;
    bool stack_is_free = !request->stack_bytes;
    uint64_t hz = DEFAULT_FREQUENCY_HZ, full_stack_bytes = plan->stack_bytes;

    for (bool lowered = true; lowered && bytes_in(plan, MIN_HOLD_MS) > ring_bytes;)
        lowered = (rate_is_free && halve_rate(plan, header, &hz, FAIR_RATE_HZ)) ||
                  (stack_is_free && halve_stack(plan)) ||
                  (rate_is_free && halve_rate(plan, header, &hz, MIN_RATE_HZ));
    for (size_t i = 0; i < plan->events.count; i++)
        describe(&plan->events.items[i].attr, &header->events.items[i]);
    if (hz < DEFAULT_FREQUENCY_HZ)
        array_push(&header->notes,
                   string_printf("the rate is lowered to %u Hz, to fit rings of %s.", (unsigned)hz,
                                 format_size(ring_bytes).text));
    if (plan->stack_bytes < full_stack_bytes)
        array_push(&header->notes,
                   string_printf("stack copies are lowered to %s, to fit rings of %s.",
                                 format_size(plan->stack_bytes).text,
                                 format_size(ring_bytes).text));
}
