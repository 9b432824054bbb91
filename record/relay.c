#include "record/relay.h"

/* Fewer make chunks that compress badly. */
enum { ENTRIES_PER_WRITE = 256 };

static void *reserve_record(void *context, enum tape_kind kind, size_t size)
{
    const struct relay *relay = context;

    return writer_reserve(relay->writer, kind, size);
}

static void commit_record(void *context, enum tape_kind kind, const struct kernel_record *record,
                          const struct record_origin *origin, const struct tape_event *event)
{
    struct relay *relay = context;

    if (event)
        bundler_see_sample(relay->bundler, event, record);
    else if (kind == TAPE_SIDE_BAND)
        bundler_see_record(relay->bundler, record, origin->time_ns);
    if (record->type == PERF_RECORD_MMAP2)
        relay->last_mapping_ns = origin->time_ns;
    read_schedule_see_record(relay->schedule, record, origin);
    relay->totals->samples_kept += event != NULL;
    writer_commit(relay->writer, kind, origin->time_ns);
}

static void read_processes(void *context UNUSED, process_stat_array *table)
{
    process_table_read(table);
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

bool relay_open(struct relay *relay, const struct target *target, const struct tape_header *header,
                struct tape_totals *totals, struct writer *writer,
                struct snapshot_settings snapshots, struct error *err)
{
    struct pump_hooks hooks = {relay, reserve_record, commit_record, read_processes};
    process_stat_array members = {0};

    relay->writer = writer;
    relay->totals = totals;
    if (target_is_processes(target))
        target_list_processes(target, &members);
    if (target_is_processes(target) && header->method == ATTACH_CPU)
        relay->filter = filter_for(target, &members);
    relay->pump = pump_new(header, relay->filter, totals, &hooks);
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
            bundler_see_process(relay->bundler, process);
        }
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

static void accept_entries(struct relay *relay, const struct snapshot_status *snapshots)
{
    check_entries(relay);
    if (snapshots->done > relay->snapshots.done ||
        relay->checked.processes.count >= ENTRIES_PER_WRITE)
        relay_write_entries(relay);
    relay->snapshots = *snapshots;
    relay->totals->has_cpu_time = snapshots->has_cpu_time;
    relay->totals->user_ns = snapshots->cpu_time.user_ns;
    relay->totals->system_ns = snapshots->cpu_time.system_ns;
}

static struct pump_outcome run_round(struct relay *relay, bool with_young)
{
    /* Taken first, so that the round sees every FORK from before the entries were read. */
    struct snapshot_status snapshots = snapshotter_take(relay->snapshotter, &relay->unchecked);
    uint64_t round_ns = now_ns();
    struct pump_outcome outcome = pump_round(relay->pump);
    due_reads reads = {0};

    if (outcome.filter_is_current)
        accept_entries(relay, &snapshots);
    read_schedule_take(relay->schedule, round_ns, with_young, &reads);
    snapshotter_read(relay->snapshotter, &reads);
    array_free(&reads);
    if (outcome.gap_ended)
        snapshotter_ask_for_snapshot(relay->snapshotter, SNAPSHOT_AFTER_GAP);
    return outcome;
}

struct pump_outcome relay_round(struct relay *relay)
{
    return run_round(relay, false);
}

uint64_t relay_ask_for_snapshot(struct relay *relay, enum snapshot_cause cause)
{
    run_round(relay, true);
    return snapshotter_ask_for_snapshot(relay->snapshotter, cause);
}
