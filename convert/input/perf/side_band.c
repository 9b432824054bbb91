#include "convert/input/perf/side_band.h"

#include "format/support/text.h"

enum { FORMAT_LOST = 1 << 4, MISC_LOST_TO_FILTER = 1 << 15, KTHREADD_PID = 2 };

static struct tape_process *process_of(struct perf_side_band *side_band, uint32_t pid)
{
    uint32_t number = id_map_get(&side_band->process_by_pid, pid, 0);

    if (number)
        return &side_band->snapshot.processes.items[number - 1];
    array_push(&side_band->snapshot.processes, (struct tape_process){
                                                   .pid = pid,
                                                   .name = string_copy(""),
                                                   .executable = string_copy(""),
                                                   .cgroup = string_copy(""),
                                               });
    id_map_set(&side_band->process_by_pid, pid, 0, (uint32_t)side_band->snapshot.processes.count);
    return array_last(&side_band->snapshot.processes);
}

static bool add_existing_thread(struct perf_side_band *side_band,
                                const struct kernel_record *record)
{
    struct kernel_comm comm;

    if (!kernel_comm_parse(record, &comm))
        return false;

    struct tape_process *process = process_of(side_band, comm.pid);
    uint32_t number = id_map_get(&side_band->thread_by_tid, comm.tid, comm.pid);

    if (!number) {
        array_push(&process->threads, (struct tape_thread){.tid = comm.tid});
        number = (uint32_t)process->threads.count;
        id_map_set(&side_band->thread_by_tid, comm.tid, comm.pid, number);
    }
    free(process->threads.items[number - 1].name);
    process->threads.items[number - 1].name = string_copy(comm.name);
    if (comm.tid == comm.pid) {
        free(process->name);
        process->name = string_copy(comm.name);
    }
    return true;
}

/* No fork took place: the process has its own mappings, and not those of its parent. */
static bool add_existing_parent(struct perf_side_band *side_band,
                                const struct kernel_record *record)
{
    struct kernel_task task;

    if (!kernel_task_parse(record, &task))
        return false;
    if (task.pid == task.tid) {
        struct tape_process *process = process_of(side_band, task.pid);

        process->parent_pid = task.parent_pid;
        process->kernel_thread = task.parent_pid == KTHREADD_PID;
    }
    return true;
}

static bool add_mapping(struct perf_side_band *side_band, const struct kernel_record *record,
                        uint64_t time_ns)
{
    struct recording *recording = side_band->recording;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct kernel_mmap map;

    if (!kernel_mmap_parse(record, &map))
        return false;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    /* The kernel's own mapping has a symbol after its name, and that one's address as offset. */
    if (mode == PERF_RECORD_MISC_KERNEL && same_string(map.mapping.path, "[kernel.kallsyms]_text"))
        recording->header.kernel_text = map.mapping.file_offset;
    if (time_ns || mode == PERF_RECORD_MISC_KERNEL)
        return history_add_record(&recording->history, record, time_ns);
    if (map.executable) {
        map.mapping.path = string_copy(map.mapping.path);
        array_push(&process_of(side_band, map.pid)->mappings, map.mapping);
    }
    return true;
}

static bool add_throttle(struct perf_side_band *side_band, const struct kernel_record *record)
{
    struct profile_health *health = &side_band->recording->health;
    struct cursor cursor = cursor_over(record->body);
    uint64_t time_ns = cursor_u64(&cursor), id = cursor_u64(&cursor);
    uint32_t number = id_map_get(&side_band->throttle_by_id, id, 0);

    if (!number) {
        array_push(&side_band->throttled_since_ns, 0);
        number = (uint32_t)side_band->throttled_since_ns.count;
        id_map_set(&side_band->throttle_by_id, id, 0, number);
    }

    uint64_t *since_ns = &side_band->throttled_since_ns.items[number - 1];
    bool begins = record->type == PERF_RECORD_THROTTLE;

    health->throttles += begins;
    if (!begins && *since_ns && *since_ns < time_ns)
        health->throttled_ns += time_ns - *since_ns;
    *since_ns = begins ? time_ns : 0;
    return !cursor.failed;
}

static bool add_loss(struct perf_side_band *side_band, const struct kernel_record *record)
{
    uint64_t count = kernel_lost_count(record);

    if (record->type == PERF_RECORD_LOST)
        side_band->lost_records += count;
    else if (record->misc & MISC_LOST_TO_FILTER)
        side_band->recording->health.samples_filtered += count;
    else
        side_band->lost_samples += count;
    return true;
}

bool perf_side_band_add(struct perf_side_band *side_band, const struct kernel_record *record,
                        uint64_t time_ns)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return add_mapping(side_band, record, time_ns);
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        return add_throttle(side_band, record);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        return add_loss(side_band, record);
    default:
        if (!time_ns && record->type == PERF_RECORD_COMM)
            return add_existing_thread(side_band, record);
        if (!time_ns && record->type == PERF_RECORD_FORK)
            return add_existing_parent(side_band, record);
        return history_add_record(&side_band->recording->history, record, time_ns);
    }
}

void perf_side_band_finish(struct perf_side_band *side_band)
{
    struct recording *recording = side_band->recording;
    uint64_t records = side_band->lost_records, samples = side_band->lost_samples;
    /* Where the kernel keeps a count for each event, perf ends by reporting the losses again. */
    bool repeated = recording->header.events.items[0].read_format & FORMAT_LOST;

    history_add_snapshot(&recording->history, &side_band->snapshot);
    recording->health.samples_lost = repeated ? MAX(records, samples) : records + samples;
}

void perf_side_band_free(struct perf_side_band *side_band)
{
    wire_free(&tape_snapshot_schema, &side_band->snapshot);
    id_map_free(&side_band->process_by_pid);
    id_map_free(&side_band->thread_by_tid);
    array_free(&side_band->throttled_since_ns);
    id_map_free(&side_band->throttle_by_id);
}
