#include "convert/timeline/history.h"

#include "format/support/text.h"

enum { RECORD_CGROUP = 19 };

uint32_t history_file(struct history *history, const struct tape_mapping *mapping)
{
    struct buffer key = {0};

    buffer_put_u32(&key, mapping->major);
    buffer_put_u32(&key, mapping->minor);
    buffer_put_u64(&key, mapping->inode);
    buffer_put_u8(&key, mapping->is_copy);
    buffer_put_u8(&key, mapping->build_id.size);
    buffer_put(&key, mapping->build_id.data, mapping->build_id.size);

    size_t path_offset = key.size;

    buffer_put_string(&key, or_empty(mapping->path));

    uint32_t id = interner_add(&history->file_keys, buffer_bytes(&key));

    buffer_free(&key);
    if (id > history->files.count) {
        struct tape_mapping file = *mapping;

        file.start = file.size = file.file_offset = 0;
        file.path = (char *)interner_text(&history->file_keys, id) + path_offset;
        array_push(&history->files, file);
    }
    return id - 1;
}

static bool add_task(struct history *history, const struct kernel_record *record, uint64_t time_ns)
{
    struct kernel_task task;

    if (!kernel_task_parse(record, &task))
        return false;
    array_push(&history->happenings,
               (struct happening){
                   time_ns, record->type == PERF_RECORD_FORK ? HAPPENING_FORK : HAPPENING_EXIT,
                   task.pid, task.tid, .parent_pid = task.parent_pid,
                   .parent_tid = task.parent_tid});
    return true;
}

static bool add_comm(struct history *history, const struct kernel_record *record, uint64_t time_ns)
{
    struct kernel_comm comm;

    if (!kernel_comm_parse(record, &comm))
        return false;
    array_push(&history->happenings,
               (struct happening){time_ns, comm.exec ? HAPPENING_EXEC : HAPPENING_RENAME, comm.pid,
                                  comm.tid, .name = interner_string(&history->strings, comm.name)});
    return true;
}

static bool add_mmap(struct history *history, const struct kernel_record *record, uint64_t time_ns)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct kernel_mmap map;

    if (!kernel_mmap_parse(record, &map))
        return false;
    if (mode == PERF_RECORD_MISC_KERNEL) {
        map.mapping.path = (char *)interner_string(&history->strings, map.mapping.path);
        array_push(&history->kernel_mappings, map.mapping);
    } else if (map.executable && mode != PERF_RECORD_MISC_GUEST_KERNEL &&
               mode != PERF_RECORD_MISC_GUEST_USER) {
        array_push(&history->happenings,
                   (struct happening){time_ns, HAPPENING_MMAP, map.pid, map.tid,
                                      history_file(history, &map.mapping),
                                      .start = map.mapping.start, .size = map.mapping.size,
                                      .file_offset = map.mapping.file_offset});
    }
    return true;
}

static bool add_cgroup(struct history *history, const struct kernel_record *record)
{
    struct cursor cursor = cursor_over(record->body);
    uint64_t id = cursor_u64(&cursor);
    const char *path = cursor_string(&cursor);

    if (!cursor.failed)
        array_push(&history->cgroups, (struct tape_cgroup){id, string_copy(path)});
    return !cursor.failed;
}

bool history_add_record(struct history *history, const struct kernel_record *record,
                        uint64_t time_ns)
{
    switch (record->type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return add_task(history, record, time_ns);
    case PERF_RECORD_COMM:
        return add_comm(history, record, time_ns);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return add_mmap(history, record, time_ns);
    case RECORD_CGROUP:
        return add_cgroup(history, record);
    default:
        return true;
    }
}

void history_add_snapshot(struct history *history, struct tape_snapshot *snapshot)
{
    array_each (process, &snapshot->processes)
        array_push(&history->readings, *process);
    array_each (cgroup, &snapshot->cgroups)
        array_push(&history->cgroups, *cgroup);
    array_free(&snapshot->processes);
    array_free(&snapshot->cgroups);
}

void history_add_gap(struct history *history, uint64_t from_ns, uint64_t to_ns)
{
    array_push(&history->gaps, (struct tape_gap){MIN(from_ns, to_ns), to_ns});
}

static int compare_files(const struct history *history, uint32_t a, uint32_t b)
{
    struct bytes x = history->file_keys.entries.items[a], y = history->file_keys.entries.items[b];

    return COMPARE(x.size, y.size) ?: memcmp(x.data, y.data, x.size);
}

static int compare_happenings(const void *left, const void *right, void *history)
{
    const struct happening *a = left, *b = right;
    int order = COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);

    if (order)
        return order;
    if (a->kind == HAPPENING_EXEC || a->kind == HAPPENING_RENAME)
        return strcmp(a->name, b->name);
    if (a->kind != HAPPENING_MMAP)
        return COMPARE(a->parent_pid, b->parent_pid) ?: COMPARE(a->parent_tid, b->parent_tid);
    return COMPARE(a->start, b->start) ?: COMPARE(b->size, a->size) ?: COMPARE(a->file_offset, b->file_offset) ?: compare_files(history, a->file, b->file);
}

static int compare_readings(const void *left, const void *right)
{
    const struct tape_process *a = left, *b = right;

    return COMPARE(a->after_ns, b->after_ns) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->before_ns, b->before_ns) ?: COMPARE(a->mappings.count, b->mappings.count);
}

static int compare_cgroups(const void *left, const void *right)
{
    const struct tape_cgroup *a = left, *b = right;

    return COMPARE(a->id, b->id) ?: strcmp(a->path, b->path);
}

static int compare_gaps(const void *left, const void *right)
{
    return COMPARE(((const struct tape_gap *)left)->from_ns,
                   ((const struct tape_gap *)right)->from_ns);
}

size_t gaps_merge(struct tape_gap *gaps, size_t count)
{
    size_t kept = 0;

    if (count)
        qsort(gaps, count, sizeof *gaps, compare_gaps);
    for (size_t i = 0; i < count; i++) {
        if (kept && gaps[i].from_ns <= gaps[kept - 1].to_ns)
            gaps[kept - 1].to_ns = MAX(gaps[kept - 1].to_ns, gaps[i].to_ns);
        else
            gaps[kept++] = gaps[i];
    }
    return kept;
}

const struct tape_gap *gap_within(const struct tape_gap *gaps, size_t count, uint64_t from_ns,
                                  uint64_t to_ns)
{
    size_t first = first_index_where(i, count, gaps[i].to_ns >= from_ns);

    return first < count && gaps[first].from_ns <= to_ns ? &gaps[first] : NULL;
}

void history_sort(struct history *history)
{
    struct happening *happenings = history->happenings.items;
    size_t kept = 0;

    if (history->happenings.count)
        qsort_r(happenings, history->happenings.count, sizeof *happenings, compare_happenings,
                history);
    array_each (happening, &history->happenings)
        if (!kept || compare_happenings(&happenings[kept - 1], happening, history) != 0)
            happenings[kept++] = *happening;
    history->happenings.count = kept;
    array_sort(&history->readings, compare_readings);
    array_sort(&history->cgroups, compare_cgroups);
    history->gaps.count = gaps_merge(history->gaps.items, history->gaps.count);
}

void history_free(struct history *history)
{
    array_each (reading, &history->readings)
        wire_free(&tape_process_schema, reading);
    array_each (cgroup, &history->cgroups)
        free(cgroup->path);
    array_free(&history->happenings);
    array_free(&history->files);
    array_free(&history->kernel_mappings);
    array_free(&history->readings);
    array_free(&history->cgroups);
    array_free(&history->gaps);
    interner_free(&history->strings);
    interner_free(&history->file_keys);
}
