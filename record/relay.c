#include "record/relay.h"

#include "format/wait.h"

/* Fewer make chunks that compress badly. */
enum { ENTRIES_PER_WRITE = 256 };

#define TABLE_PATIENCE_NS (2 * NS_PER_S)

static void *reserve_record(void *context, enum tape_kind kind, size_t size)
{
    const struct relay *relay = context;

    return writer_reserve(relay->writer, kind, size);
}

static void see_sample(struct relay *relay, const struct tape_event *event,
                       const struct kernel_sample *sample)
{
    struct bytes chain = wait_record_waker_chain(sample->raw.data, sample->raw.size);

    bundle_manager_see_sample(relay->bundle, sample);
    if (event->role == EVENT_WAITS && chain.size >= sizeof(uint64_t))
        bundle_manager_see_sample(
            relay->bundle, &(struct kernel_sample){.ip = word_at(chain, 0), .callchain = chain});
}

static void commit_record(void *context, enum tape_kind kind, const struct kernel_record *record,
                          const struct record_origin *origin, const struct tape_event *event)
{
    struct relay *relay = context;
    struct kernel_sample sample;
    struct kernel_mmap map;

    if (event && kernel_sample_parse(event, record, &sample)) {
        see_sample(relay, event, &sample);
        runtime_session_see_sample(relay->runtimes, record, &sample);
    } else if (kind == TAPE_SIDE_BAND) {
        bundle_manager_see_record(relay->bundle, record, origin->time_ns);
    }
    if (record->type == PERF_RECORD_MMAP2 && kernel_mmap_parse(record, &map)) {
        relay->last_mapping_ns = origin->time_ns;
        runtime_session_see_mapping(relay->runtimes, map.pid, &map.mapping);
    }
    read_schedule_see_record(relay->schedule, record, origin);
    relay->totals->samples_kept += event != NULL;
    writer_commit(relay->writer, kind, origin->time_ns);
}

static uint32_t current_segment(void *context)
{
    return writer_segment(((const struct relay *)context)->writer);
}

static struct pid_filter *filter_for(const struct target *target, const process_stat_array *members)
{
    struct pid_filter *filter = pid_filter_new();

    /* Until its exec, a command is a copy of the recorder. */
    if (target->kind == TARGET_COMMAND)
        pid_filter_await_exec(filter, (uint32_t)target->command.pid);
    else
        array_each (member, members)
            pid_filter_add(filter, member->pid);
    return filter;
}

/* Masking cannot be undone, so the code that is mapped already must be known before any sample. */
static struct address_spaces *address_spaces_of(const struct target *target,
                                                const process_stat_array *members)
{
    struct address_spaces *spaces = address_spaces_new();
    struct tape_snapshot readings = {0};
    u32_array pids = {0};

    if (target->kind == TARGET_SYSTEM)
        proc_list_processes(&pids);
    else if (target->kind == TARGET_CGROUP)
        cgroup_list(&target->cgroup, &pids, NULL);
    else if (target->kind == TARGET_PIDS)
        array_each (member, members)
            array_push(&pids, member->pid);
    if (pids.count)
        proc_scan_mappings(&pids, &readings);
    array_each (process, &readings.processes)
        address_spaces_see_reading(spaces, process);
    wire_free(&tape_snapshot_schema, &readings);
    array_free(&pids);
    return spaces;
}

bool relay_open(struct relay *relay, const struct target *target, const struct tape_header *header,
                struct tape_totals *totals, struct writer *writer,
                struct snapshot_settings snapshots, struct error *err)
{
    struct pump_hooks hooks = {relay, reserve_record, commit_record, current_segment};
    process_stat_array members = {0};

    relay->writer = writer;
    relay->totals = totals;
    if (target_is_processes(target))
        target_list_processes(target, &members);
    if (target_is_processes(target) && header->method == ATTACH_CPU)
        relay->filter = filter_for(target, &members);
    if (header->call_graph == CALL_GRAPH_AUTO || header->call_graph == CALL_GRAPH_FP)
        relay->spaces = address_spaces_of(target, &members);
    relay->pump = pump_new(header, relay->filter, relay->spaces, totals, &hooks);
    relay->schedule = read_schedule_new(target->kind == TARGET_CGROUP);
    relay->snapshotter = snapshotter_start(target, &members, snapshots, err);
    array_free(&members);
    return relay->snapshotter != NULL;
}

void relay_close(struct relay *relay)
{
    snapshotter_free(relay->snapshotter);
    read_schedule_free(relay->schedule);
    pump_free(relay->pump);
    pid_filter_free(relay->filter);
    address_spaces_free(relay->spaces);
    wire_free(&tape_snapshot_schema, &relay->unchecked);
    wire_free(&tape_snapshot_schema, &relay->checked);
}

/* A start time cannot tell a member from a stranger that took its pid within the same tick. */
static void check_entries(struct relay *relay)
{
    array_each (process, &relay->unchecked.processes) {
        if (relay->filter && !pid_filter_admits(relay->filter, process->pid, process->after_ns)) {
            wire_free(&tape_process_schema, process);
            continue;
        }
        if (process->mappings.count) {
            read_schedule_see_in_snapshot(relay->schedule, process->pid);
            bundle_manager_see_process(relay->bundle, process);
        }
        array_each (mapping, &process->mappings)
            runtime_session_see_mapping(relay->runtimes, process->pid, mapping);
        array_push(&relay->checked.processes, *process);
    }
    array_each (cgroup, &relay->unchecked.cgroups)
        array_push(&relay->checked.cgroups, *cgroup);
    relay->unchecked.processes.count = relay->unchecked.cgroups.count = 0;
}

void relay_write_entries(struct relay *relay)
{
    if (relay->holds_entries || (!relay->checked.processes.count && !relay->checked.cgroups.count))
        return;
    writer_snapshot(relay->writer, &relay->checked);
    wire_free(&tape_snapshot_schema, &relay->checked);
}

static void accept_entries(struct relay *relay)
{
    const struct snapshot_status *snapshots = &relay->taken;

    check_entries(relay);
    if (snapshots->done > relay->snapshots.done ||
        relay->checked.processes.count >= ENTRIES_PER_WRITE)
        relay_write_entries(relay);
    relay->snapshots = *snapshots;
    relay->totals->has_cpu_time = snapshots->has_cpu_time;
    relay->totals->user_ns = snapshots->cpu_time.user_ns;
    relay->totals->system_ns = snapshots->cpu_time.system_ns;
}

/* Entries are taken first, so that the round sees every FORK from before they were read. */
static struct pump_outcome begin_round(struct relay *relay)
{
    size_t first_new = relay->unchecked.processes.count;

    relay->taken = snapshotter_take(relay->snapshotter, &relay->unchecked);
    for (size_t i = first_new; relay->spaces && i < relay->unchecked.processes.count; i++)
        address_spaces_see_reading(relay->spaces, &relay->unchecked.processes.items[i]);
    relay->round_ns = now_ns();

    struct pump_outcome outcome = pump_round(relay->pump);

    if (outcome.needs_table)
        relay->scan = table_scan_start();
    return outcome;
}

/* If /proc hangs at the very end, no process is vouched for, and the scan is left to itself. */
static struct pump_outcome resume_round(struct relay *relay, bool is_last)
{
    struct pump_outcome outcome = {.needs_table = true};
    process_stat_array table = {0};

    if (table_scan_finish(relay->scan, is_last ? TABLE_PATIENCE_NS : 0, &table) || is_last) {
        relay->scan = NULL;
        outcome = pump_resume_round(relay->pump, &table);
    }
    array_free(&table);
    return outcome;
}

static void ask_for_reads(struct relay *relay, bool with_young)
{
    u32_array doubted = {0};
    due_reads reads = {0};

    read_schedule_take(relay->schedule, relay->round_ns, with_young, &reads);
    if (relay->spaces)
        address_spaces_take_doubted(relay->spaces, &doubted);
    array_each (pid, &doubted)
        array_push(&reads, (struct due_read){*pid, relay->round_ns, READ_MOVED_IN});
    snapshotter_read(relay->snapshotter, &reads);
    array_free(&reads);
    array_free(&doubted);
}

static struct pump_outcome run_round(struct relay *relay, bool with_young, bool is_last)
{
    struct pump_outcome outcome = relay->scan ? resume_round(relay, is_last) : begin_round(relay);

    if (outcome.filter_is_current)
        accept_entries(relay);
    ask_for_reads(relay, with_young);
    if (outcome.gap_ended)
        snapshotter_ask_for_snapshot(relay->snapshotter, SNAPSHOT_AFTER_GAP);
    return outcome;
}

struct pump_outcome relay_round(struct relay *relay)
{
    return run_round(relay, false, false);
}

void relay_drain(struct relay *relay)
{
    if (relay->scan)
        run_round(relay, false, true);
    if (run_round(relay, false, true).needs_table)
        run_round(relay, false, true);
}

uint64_t relay_ask_for_snapshot(struct relay *relay, enum snapshot_cause cause)
{
    run_round(relay, true, false);
    return snapshotter_ask_for_snapshot(relay->snapshotter, cause);
}
