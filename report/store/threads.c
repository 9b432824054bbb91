#include "report/store/threads.h"

#include "format/store/rows.h"

static uint32_t read_name(struct interner *names, struct cursor *rows)
{
    char *text = row_text(rows);
    uint32_t number = interner_add(names, string_bytes(text));

    free(text);
    return number;
}

static void read_series(struct store_threads *threads, struct cursor *rows)
{
    struct series series = {cursor_u64(rows)};
    char *event = row_text(rows);

    series.event = interner_find(&threads->scope->event_names, string_bytes(event));
    series.period = cursor_u64(rows);
    series.state = cursor_u8(rows);
    series.idle = cursor_u8(rows);
    series.process_name = read_name(&threads->names, rows);
    series.thread_name = read_name(&threads->names, rows);
    series.wait_flags = cursor_u8(rows);
    series.waker = cursor_u8(rows);
    series.syscall = cursor_u32(rows);
    rows->failed |= series.state > STATE_UNKNOWN;
    array_push(&threads->series, series);
    id_map_set(&threads->series_numbers, series.id, 0, (uint32_t)threads->series.count);
    free(event);
}

/* Takes `sql`. */
static bool read_rows(struct store_threads *threads, char *sql, const struct given_table *tables,
                      void (*read_row)(struct store_threads *, struct cursor *), struct error *err)
{
    struct buffer answer = {0};
    bool ok = clickhouse_select(threads->scope->server, sql, tables, &answer, err);
    struct cursor rows = cursor_over(buffer_bytes(&answer));

    while (ok && cursor_left(&rows))
        read_row(threads, &rows);
    buffer_free(&answer);
    free(sql);
    return ok && (!rows.failed || clickhouse_fail_answer(threads->scope->server, err));
}

bool store_threads_read_series(struct store_threads *threads, struct error *err)
{
    return read_rows(
        threads,
        string_printf("SELECT id, event, period, state, idle, process, thread, wait_flags, "
                      "waker, syscall FROM @series WHERE %s LIMIT 1 BY id",
                      threads->scope->days),
        NULL, read_series, err);
}

/* `process` and `name` are borrowed. */
static uint32_t add_thread(struct store_threads *threads, struct profile_process process,
                           uint32_t instance, struct profile_thread thread)
{
    struct profile *tables = &threads->scope->sums->tables;
    char *key = string_printf("%u %u %u %d %s", process.recording, process.pid, instance,
                              process.idle, process.name);
    uint32_t row = (uint32_t)tables->threads.count;

    thread.process = interner_add(&threads->process_keys, string_bytes(key));
    if (thread.process == tables->processes.count) {
        process.name = string_copy(process.name);
        process.command = string_copy(process.command);
        array_push(&tables->processes, process);
    }
    thread.lifetime = id_map_get(&threads->lifetimes, thread.process, thread.tid) ?: row;
    if (thread.tid != SEVERAL_TASKS)
        id_map_set(&threads->lifetimes, thread.process, thread.tid, thread.lifetime);
    thread.name = string_copy(thread.name);
    array_push(&tables->threads, thread);
    free(key);
    return row;
}

static void read_task(struct store_threads *threads, struct cursor *rows)
{
    struct profile *tables = &threads->scope->sums->tables;
    uint64_t id = cursor_u64(rows);
    struct profile_process process = {
        id_map_get(&threads->scope->row_of_recording, cursor_u64(rows), 0)};
    struct profile_thread thread = {0};

    process.pid = cursor_u32(rows);
    process.inner_pid = cursor_u32(rows);

    uint32_t instance = cursor_u32(rows);

    process.idle = cursor_u8(rows);
    process.name = row_text(rows);
    process.command = row_text(rows);
    thread.tid = cursor_u32(rows);
    thread.name = row_text(rows);

    char *cgroup = row_text(rows);

    thread.cgroup = *cgroup ? interner_add(&threads->cgroups, string_bytes(cgroup)) : 0;
    if (thread.cgroup == tables->cgroups.count)
        array_push(&tables->cgroups, (struct profile_cgroup){string_copy(cgroup)});
    if (process.recording) {
        id_map_set(&threads->row_of_task, id, 0, add_thread(threads, process, instance, thread));
        array_push(&threads->task_ids, id);
    }
    free(cgroup);
    free(thread.name);
    free(process.command);
    free(process.name);
}

bool store_threads_read_tasks(struct store_threads *threads, struct error *err)
{
    return read_rows(
        threads,
        string_printf("SELECT id, recording, pid, inner_pid, instance, idle, process, command, "
                      "tid, thread, cgroup FROM @tasks WHERE %s AND recording IN recordings "
                      "ORDER BY recording, pid, instance, tid, id LIMIT 1 BY id",
                      threads->scope->days),
        (struct given_table[]){given_ids("recordings", &threads->scope->recordings), {0}},
        read_task, err);
}

void store_threads_free(struct store_threads *threads)
{
    interner_free(&threads->names);
    interner_free(&threads->cgroups);
    interner_free(&threads->process_keys);
    array_free(&threads->series);
    array_free(&threads->task_ids);
    id_map_free(&threads->series_numbers);
    id_map_free(&threads->row_of_task);
    id_map_free(&threads->lifetimes);
    id_map_free(&threads->row_of_name);
}

const struct series *store_threads_series(const struct store_threads *threads, uint64_t id)
{
    uint32_t number = id_map_get(&threads->series_numbers, id, 0);

    return number ? &threads->series.items[number - 1] : NULL;
}

uint32_t store_threads_by_name(struct store_threads *threads, const struct series *series,
                               uint32_t recording)
{
    uint64_t names = (uint64_t)series->process_name << 32 | series->thread_name;
    uint32_t row = id_map_get(&threads->row_of_name, names, recording << 1 | series->idle);

    if (row)
        return row;
    row = add_thread(
        threads,
        (struct profile_process){recording, SEVERAL_TASKS, 0,
                                 (char *)interner_text(&threads->names, series->process_name), "",
                                 series->idle},
        0,
        (struct profile_thread){.tid = SEVERAL_TASKS,
                                .name =
                                    (char *)interner_text(&threads->names, series->thread_name)});
    id_map_set(&threads->row_of_name, names, recording << 1 | series->idle, row);
    return row;
}

bool store_threads_name_passes(const struct store_threads *threads, const struct series *series)
{
    struct profile_process process = {
        .name = (char *)interner_text(&threads->names, series->process_name)};
    struct profile_thread thread = {
        .name = (char *)interner_text(&threads->names, series->thread_name)};
    struct profile one_row = {.processes = {&process, 1}, .threads = {&thread, 1}};

    return filter_passes(threads->scope->question->filter, MATCH_COMM, MATCH_COMM, &one_row, 0);
}
