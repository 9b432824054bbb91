#include "record/count/counters.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "format/support/hash.h"
#include "format/support/text.h"
#include "record/attach/refusal.h"
#include "record/count/overlap.h"
#include "record/host/descriptor_limit.h"
#include "record/host/host.h"

enum {
    BIRTH_MS = 10, /* for a thread that was half born at an open to show in /proc */
    MAX_SWEPT_COUNTERS = 100000,
};

/* Counters that were opened alike. */
struct bank {
    attach_event_array events;
    struct attachment attachment;
    enum { ON_CPUS, ON_THREADS, ON_THREADS_BY_CPU } opened;
    u32_array tids; /* for each descriptor ON_THREADS */
};

struct counter {
    const struct descriptor *descriptor; /* its fd is -1 once it has proved redundant */
    size_t total;
    struct event_reading last;
};

struct counters {
    const struct count_request *request;
    const struct target *target;
    struct event_set *set;
    u32_array cpus;
    struct bank of_target;
    struct bank of_machine; /* events that cannot follow a target */
    struct overlap *overlap;
    ARRAY(struct counter) all;
    total_array totals;
};

static void note(struct counters *counters, char *text)
{
    array_push(&counters->set->notes, text);
}

static bool choose_cpus(struct counters *counters, struct error *err)
{
    const u32_array *chosen = &counters->request->cpus;
    u32_array *cpus = &counters->cpus;

    if (!host_online_cpus(cpus, err))
        return false;
    array_each (cpu, chosen) {
        size_t at = first_index_where(i, cpus->count, cpus->items[i] >= *cpu);

        if (at == cpus->count || cpus->items[at] != *cpu)
            return fail(err, "CPU %u is not online", *cpu);
    }
    if (chosen->count) {
        cpus->count = chosen->count;
        memcpy(cpus->items, chosen->items, chosen->count * sizeof *chosen->items);
    }
    return true;
}

static bool plan_events(struct counters *counters, struct error *err)
{
    struct permissions may;
    bool narrowed = false;

    if (!permissions_probe(&may, counters->cpus.items[0], err))
        return false;
    if (!may.all_cpus && !target_is_processes(counters->target))
        return refusal_fail_paranoid("counting on CPUs or in a cgroup", 0, err);
    array_each (event, &counters->set->events) {
        struct attach_event planned = {event->attr, event};
        struct bank *bank = event->whole_cpus_only ? &counters->of_machine : &counters->of_target;

        if (event->whole_cpus_only && !may.all_cpus)
            return refusal_fail_paranoid(event->name, 0, err);
        if (!may.kernel && !event->attr.exclude_kernel) {
            if (event->modes_chosen)
                return refusal_fail_paranoid(event->name, 1, err);
            planned.attr.exclude_kernel = planned.attr.exclude_hv = narrowed = true;
        }
        planned.attr.read_format = READING_FORMAT;
        array_push(&bank->events, planned);
    }
    if (narrowed)
        note(counters, string_copy("only the clocks count in kernel mode, where context switches "
                                   "and migrations happen; the rest needs sudo or CAP_PERFMON"));
    return true;
}

/* Returns 0, or the errno of the first failure but for the thread's end. */
static int open_on_thread(struct counters *counters, uint32_t tid)
{
    struct bank *bank = &counters->of_target;

    for (uint32_t i = 0; i < bank->events.count; i++) {
        struct perf_event_attr attr = bank->events.items[i].attr;

        attr.inherit = !counters->request->tids.count;
        attr.disabled = attr.enable_on_exec = counters->target->kind == TARGET_COMMAND;

        int fd = perf_event_open(&attr, (int)tid, -1, 0);

        if (fd < 0)
            return errno == ESRCH ? 0 : errno;
        array_push(&bank->attachment.descriptors, (struct descriptor){.fd = fd, .event = i});
        array_push(&bank->tids, tid);
        descriptor_limit_leave_room_after(fd);
    }
    return 0;
}

/* The threads were all listed before the first open, so none of them has inherited a counter. */
static bool open_on_threads(struct counters *counters, const u32_array *tids, struct error *err)
{
    counters->of_target.opened = ON_THREADS;
    array_each (tid, tids) {
        if (!attachment_may_go_on(&counters->of_target.attachment, err))
            return false;

        int code = open_on_thread(counters, *tid);

        if (code == EACCES || code == EPERM)
            return refusal_fail_process(*tid, err);
        if (code)
            return fail_errno(err, code, "cannot open a counter on thread %u", *tid);
    }
    return counters->of_target.tids.count || fail(err, "the threads have exited");
}

static u32_array list_threads(const struct target *target)
{
    process_stat_array processes = {0};
    u32_array tids = {0};

    target_list_processes(target, &processes);
    array_each (process, &processes)
        proc_list_threads(process->pid, &tids);
    array_free(&processes);
    return tids;
}

static bool threads_stay(const struct target *target, const u32_array *tids)
{
    if (target->kind == TARGET_COMMAND)
        return true;
    poll(NULL, 0, BIRTH_MS);

    u32_array now = list_threads(target);
    bool same = now.count == tids->count &&
                (!now.count || !memcmp(now.items, tids->items, now.count * sizeof *now.items));

    array_free(&now);
    return same;
}

/* An older kernel tells twins on the kinds of core apart only by the CPU they are opened on. */
static bool has_equal_twins(const attach_event_array *events)
{
    for (size_t i = 1; i < events->count; i++) {
        const struct attach_event *event = &events->items[i], *before = event - 1;

        if (event->source->cpus.count && event->attr.type == before->attr.type &&
            event->attr.config == before->attr.config &&
            same_string(event->source->name, before->source->name))
            return true;
    }
    return false;
}

static bool can_afford_sweeps(const struct counters *counters, size_t thread_count)
{
    size_t needed = thread_count * counters->cpus.count * counters->of_target.events.count;
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    return !counters->request->by_thread && needed < MIN(MAX_SWEPT_COUNTERS, limit.rlim_max / 2);
}

static bool open_by_sweeps(struct counters *counters, struct error *err)
{
    struct bank *bank = &counters->of_target;

    descriptors_close(&bank->attachment.descriptors);
    bank->opened = ON_THREADS_BY_CPU;
    array_each (event, &bank->events)
        overlap_prepare(&event->attr);
    if (!attachment_add(&bank->attachment, counters->target, ATTACH_INHERIT, &bank->events,
                        &counters->cpus, err))
        return false;
    if (bank->attachment.refused_descendants)
        note(counters, string_printf("%zu descendants are not counted, for lack of permission",
                                     bank->attachment.refused_descendants));
    if (bank->attachment.outrun)
        note(counters, string_copy("threads ended before they could be opened, and those that "
                                   "they started may be left out; --cgroup misses none"));
    counters->overlap = overlap_new(&bank->attachment, &counters->cpus, err);
    return counters->overlap;
}

/* One counter for each thread is exact if no thread started meanwhile. Sweeps cost far more. */
static bool open_on_processes(struct counters *counters, struct error *err)
{
    u32_array tids = list_threads(counters->target);
    bool by_cpu = has_equal_twins(&counters->of_target.events);
    bool opened = !by_cpu && open_on_threads(counters, &tids, err);
    bool exact = opened && threads_stay(counters->target, &tids);
    bool may_sweep = by_cpu || can_afford_sweeps(counters, tids.count);

    array_free(&tids);
    if (exact)
        return true;
    if (may_sweep) {
        *err = (struct error){0};
        return open_by_sweeps(counters, err);
    }
    if (opened)
        note(counters, string_copy("threads started during the attach, and they and their "
                                   "descendants may be left out; --cgroup misses none"));
    return opened;
}

static bool open_banks(struct counters *counters, struct error *err)
{
    static const struct target machine = {.kind = TARGET_SYSTEM};
    struct bank *own = &counters->of_target, *shared = &counters->of_machine;

    if (!attachment_add(&shared->attachment, &machine, ATTACH_CPU, &shared->events, &counters->cpus,
                        err))
        return false;
    if (shared->events.count && counters->target->kind != TARGET_SYSTEM)
        note(counters, string_printf("%s counts for the whole machine, not only for the target",
                                     shared->events.items[0].source->name));
    if (!own->events.count)
        return true;
    if (counters->request->tids.count)
        return open_on_threads(counters, &counters->request->tids, err);
    if (target_is_processes(counters->target))
        return open_on_processes(counters, err);
    return attachment_add(&own->attachment, counters->target, ATTACH_CPU, &own->events,
                          &counters->cpus, err);
}

/* Twins stand together in the set, and share the total of the first. */
static const struct event *first_twin(const struct event_set *set, const struct event *event)
{
    while (event > set->events.items && same_string(event[-1].name, event->name))
        event--;
    return event;
}

static uint32_t count_sharers(const struct counters *counters, const struct bank *bank,
                              const struct event *first)
{
    uint32_t sharers = 0;

    array_each (event, &bank->events) {
        if (!same_string(event->source->name, first->name))
            continue;
        sharers += bank->opened == ON_THREADS;
        if (bank->opened == ON_THREADS_BY_CPU)
            array_each (cpu, &counters->cpus)
                sharers += event_exists_on_cpu(event->source, *cpu);
    }
    return MAX(sharers, 1);
}

static uint32_t place_of(const struct count_request *request, const struct bank *bank, size_t index)
{
    if (request->by_thread && bank->opened == ON_THREADS)
        return bank->tids.items[index];
    if (request->by_cpu && bank->opened == ON_CPUS)
        return bank->attachment.descriptors.items[index].cpu;
    return WHOLE_TARGET;
}

static void assign_totals(struct counters *counters, const struct bank *bank)
{
    struct id_map total_numbers = {0};

    for (size_t i = 0; i < bank->attachment.descriptors.count; i++) {
        const struct descriptor *descriptor = &bank->attachment.descriptors.items[i];
        const struct event *event =
            first_twin(counters->set, bank->events.items[descriptor->event].source);
        uint32_t place = place_of(counters->request, bank, i);
        uint32_t number = id_map_get(&total_numbers, (uintptr_t)event, place);

        if (!number) {
            array_push(
                &counters->totals,
                (struct total){event, place, .sharers = count_sharers(counters, bank, event)});
            number = (uint32_t)counters->totals.count;
            id_map_set(&total_numbers, (uintptr_t)event, place, number);
        }
        array_push(&counters->all, (struct counter){descriptor, number - 1});
    }
    id_map_free(&total_numbers);
}

struct counters *counters_open(const struct count_request *request, const struct target *target,
                               struct event_set *set, struct error *err)
{
    struct counters *counters = NEW(struct counters);

    *counters = (struct counters){.request = request, .target = target, .set = set};
    if (!choose_cpus(counters, err) || !plan_events(counters, err) || !open_banks(counters, err)) {
        counters_close(counters);
        return NULL;
    }
    assign_totals(counters, &counters->of_target);
    assign_totals(counters, &counters->of_machine);
    return counters;
}

static void bank_close(struct bank *bank)
{
    descriptors_close(&bank->attachment.descriptors);
    array_free(&bank->events);
    array_free(&bank->tids);
}

void counters_close(struct counters *counters)
{
    if (!counters)
        return;
    bank_close(&counters->of_target);
    bank_close(&counters->of_machine);
    overlap_free(counters->overlap);
    array_free(&counters->cpus);
    array_free(&counters->all);
    array_free(&counters->totals);
    free(counters);
}

uint64_t counters_tend(struct counters *counters)
{
    if (!counters->overlap)
        return UINT64_MAX;
    overlap_check(counters->overlap);
    return OVERLAP_CHECK_MS * NS_PER_MS;
}

const total_array *counters_read(struct counters *counters)
{
    const struct command *command = &counters->target->command;

    counters_tend(counters);
    array_each (total, &counters->totals)
        total->sum = (struct counter_value){0};
    array_each (counter, &counters->all) {
        struct total *total = &counters->totals.items[counter->total];
        struct counter_value *sum = &total->sum;
        struct event_reading now;

        if (counter->descriptor->fd < 0)
            continue;
        if (!descriptor_read(counter->descriptor, &now)) {
            total->lost_its_counter = true;
            continue;
        }
        total->has_run |= now.running_ns > 0;
        sum->count += now.count - counter->last.count;
        sum->enabled_ns += now.enabled_ns - counter->last.enabled_ns;
        sum->running_ns += now.running_ns - counter->last.running_ns;
        counter->last = now;
    }
    /* Once a thread has exited, its event reads as if all were well. But a command does run. */
    array_each (total, &counters->totals)
        if (total->event->attr.pinned && !total->has_run && command_has_ended(command) &&
            counters->target->kind == TARGET_COMMAND)
            total->lost_its_counter = true;
    return &counters->totals;
}
