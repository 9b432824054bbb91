#include "convert/store/batch.h"

#include "format/support/cursor.h"

#define FULL_BYTES (32 * MIB)
/* One insert may touch only so many partitions. */
enum { FULL_DAYS = 30, MAX_SEEN_ROWS = 4 << 20 };

static const struct {
    const char *table, *columns;
    bool is_large; /* so it pays to ask which rows the store has */
} dictionaries[DICTIONARY_END] = {
    [DICTIONARY_SYMBOLS] = {"symbols", "kind, name, refs, detail", true},
    [DICTIONARY_FRAMES] = {"frames", "functions, addresses, files, lines", true},
    [DICTIONARY_STACKS] = {"stacks", "frames", true},
    [DICTIONARY_SERIES] =
        {"series", "event, period, state, idle, process, thread, wait_flags, waker, syscall", true},
    [DICTIONARY_TASKS] =
        {"tasks",
         "recording, pid, inner_pid, instance, idle, process, command, tid, thread, cgroup"},
};

#define EVEN_COLUMNS "day, hour, minute, attempt, series, task, stack, samples"
#define LOAD_COLUMNS                                                                               \
    "day, attempt, recording, segment, first_chunk, end_chunk, generation, tape_samples, closed, " \
    "host, labels, start_ns, end_ns, sum_rows, uneven, event_samples, header, summary"

struct buffer *store_batch_add(struct store_batch *batch, enum dictionary dictionary, uint32_t day,
                               uint64_t id)
{
    struct dictionary_rows *rows = &batch->dictionaries[dictionary];

    batch->first_day = batch->last_day ? MIN(batch->first_day, day) : day;
    batch->last_day = MAX(batch->last_day, day);
    if (id_map_get(&rows->seen, id, day))
        return NULL;
    id_map_set(&rows->seen, id, day, true);
    array_push(&rows->pending, (struct pending_row){id, day, rows->rows.size});
    buffer_put_u16(&rows->rows, (uint16_t)day);
    buffer_put_u64(&rows->rows, id);
    return &rows->rows;
}

bool store_batch_is_full(const struct store_batch *batch)
{
    size_t bytes = batch->even_samples.size + batch->uneven_samples.size + batch->loads.size;

    for (size_t i = 0; i < DICTIONARY_END; i++)
        bytes += batch->dictionaries[i].rows.size;
    return bytes >= FULL_BYTES || batch->last_day - batch->first_day >= FULL_DAYS;
}

static bool find_known(const struct store_batch *batch, enum dictionary dictionary,
                       struct clickhouse *server, struct id_map *known, struct error *err)
{
    char *sql = string_printf("SELECT day, id FROM @%s WHERE day BETWEEN toDate(%u) AND toDate(%u) "
                              "AND id IN wanted",
                              dictionaries[dictionary].table, batch->first_day, batch->last_day);
    u64_array ids = {0};
    struct buffer answer = {0};

    array_each (row, &batch->dictionaries[dictionary].pending)
        array_push(&ids, row->id);

    bool ok = clickhouse_select(server, sql, (struct given_table[]){given_ids("wanted", &ids), {0}},
                                &answer, err);
    struct cursor rows = cursor_over(buffer_bytes(&answer));

    while (ok && cursor_left(&rows)) {
        uint32_t day = cursor_u16(&rows);

        id_map_set(known, cursor_u64(&rows), day, true);
    }
    buffer_free(&answer);
    array_free(&ids);
    free(sql);
    return ok && (!rows.failed || clickhouse_fail_answer(server, err));
}

static void drop_known(struct dictionary_rows *rows, const struct id_map *known)
{
    size_t size = 0;

    array_each (row, &rows->pending) {
        size_t end = row == array_last(&rows->pending) ? rows->rows.size : row[1].offset;

        if (id_map_get(known, row->id, row->day))
            continue;
        memmove(rows->rows.data + size, rows->rows.data + row->offset, end - row->offset);
        size += end - row->offset;
    }
    rows->rows.size = size;
}

static bool send_dictionary(struct store_batch *batch, enum dictionary dictionary,
                            struct clickhouse *server, struct error *err)
{
    struct dictionary_rows *rows = &batch->dictionaries[dictionary];
    char *target = string_printf("@%s (day, id, %s)", dictionaries[dictionary].table,
                                 dictionaries[dictionary].columns);
    struct id_map known = {0};
    bool ok = !rows->pending.count || !dictionaries[dictionary].is_large ||
              find_known(batch, dictionary, server, &known, err);

    drop_known(rows, &known);
    ok = ok && clickhouse_insert(server, target, buffer_bytes(&rows->rows), err);
    rows->rows.size = rows->pending.count = 0;
    if (rows->seen.count > MAX_SEEN_ROWS) {
        id_map_free(&rows->seen);
        rows->seen = (struct id_map){0};
    }
    id_map_free(&known);
    free(target);
    return ok;
}

bool store_batch_send(struct store_batch *batch, struct clickhouse *server, struct error *err)
{
    bool ok = true;

    for (enum dictionary dictionary = 0; ok && dictionary < DICTIONARY_END; dictionary++)
        ok = send_dictionary(batch, dictionary, server, err);
    ok = ok &&
         clickhouse_insert(server, "@samples (" EVEN_COLUMNS ")",
                           buffer_bytes(&batch->even_samples), err) &&
         clickhouse_insert(server,
                           "@samples (" EVEN_COLUMNS
                           ", carried, weight, squares, waker_task, waker_stack)",
                           buffer_bytes(&batch->uneven_samples), err) &&
         clickhouse_insert(server, "@loads (" LOAD_COLUMNS ")", buffer_bytes(&batch->loads), err);
    batch->even_samples.size = batch->uneven_samples.size = batch->loads.size = 0;
    batch->first_day = batch->last_day = 0;
    return ok;
}

void store_batch_free(struct store_batch *batch)
{
    for (size_t i = 0; i < DICTIONARY_END; i++) {
        id_map_free(&batch->dictionaries[i].seen);
        array_free(&batch->dictionaries[i].pending);
        buffer_free(&batch->dictionaries[i].rows);
    }
    buffer_free(&batch->even_samples);
    buffer_free(&batch->uneven_samples);
    buffer_free(&batch->loads);
}
