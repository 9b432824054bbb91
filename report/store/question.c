#include "report/store/question.h"

#include <inttypes.h>

#include "format/store/rows.h"
#include "format/support/text.h"
#include "report/store/classes.h"
#include "report/store/code.h"
#include "report/store/threads.h"

/* Up to the first, a page gets every thread and minute; up to the second, coarser steps of time. */
enum { DETAILED_ROWS = 1000000, STEPPED_ROWS = 10000000, COARSE_TICKS = 48 };

struct asking {
    struct scope scope;
    struct store_threads threads;

    enum thread_detail by_thread;
    bool by_class;   /* else by stack */
    uint64_t tick_s; /* 0: the whole window is one */
    bool with_waits; /* which are judged here, thread by thread, so the server filters no thread */

    bool narrows_series, narrows_tasks;
    u64_array series, tasks;
    struct buffer classes;
    u64_array stacks;
    struct id_map stack_rows;
};

static bool asks_for_waits(const struct asking *asking)
{
    const struct profile *tables = &asking->scope.sums->tables;
    const char *name = asking->scope.question->filter->event;

    if (!name)
        return tables->events.count > 1 && tables->events.items[1].off_cpu;
    array_each (event, &tables->events)
        if (event->off_cpu &&
            (same_string(name, WALL_EVENT) || strncasecmp(event->name, name, strlen(name)) == 0))
            return true;
    return false;
}

static bool has_waits(const struct profile *tables)
{
    array_each (event, &tables->events)
        if (event->off_cpu)
            return true;
    return false;
}

static void make_coarser(struct asking *asking)
{
    struct scope *scope = &asking->scope;
    uint64_t minutes = (scope->to_ns - scope->from_ns) / MINUTE_NS;

    asking->by_thread = THREADS_BY_NAME;
    if (scope->sum_rows > STEPPED_ROWS)
        asking->tick_s = 0;
    else
        asking->tick_s *= (minutes + COARSE_TICKS - 1) / COARSE_TICKS;
    scope_note(
        scope,
        string_printf("There is too much for every detail, so threads are added up by name%s. A "
                      "shorter --time, or --host, shows more.",
                      scope->question->by_minute && !asking->tick_s ? ", over all the time" : ""));
}

static void plan(struct asking *asking)
{
    const struct store_question *question = asking->scope.question;

    asking->by_thread = question->threads;
    asking->tick_s = question->by_minute ? MINUTE_NS / NS_PER_S : 0;
    asking->with_waits = asks_for_waits(asking);
    if (question->may_be_coarser && asking->scope.sum_rows > DETAILED_ROWS && !asking->with_waits)
        make_coarser(asking);
    else if (question->wants_every_event && !question->filter->event)
        asking->with_waits = has_waits(&asking->scope.sums->tables);
    if (asking->with_waits)
        asking->by_thread = THREADS_EACH;
    asking->by_class = question->code != CODE_BY_STACK && !asking->with_waits;
}

static void choose_series(struct asking *asking)
{
    const struct profile *tables = &asking->scope.sums->tables;

    array_each (series, &asking->threads.series) {
        if (!series->event)
            continue;
        if (asking->with_waits || (!tables->events.items[series->event].off_cpu &&
                                   store_threads_name_passes(&asking->threads, series)))
            array_push(&asking->series, series->id);
        else
            asking->narrows_series = true;
    }
}

static bool fail_merged_threads(const struct profile *tables, uint32_t row, struct error *err)
{
    return fail(err,
                "--tid needs single threads, but a store adds up those of a process that share "
                "a name, as do those called %s",
                tables->threads.items[row].name) ||
           fail_advice(err, "choose threads by name with --comm, or ask the host's own tapes.");
}

static bool choose_tasks(struct asking *asking, struct error *err)
{
    const struct filter *filter = asking->scope.question->filter;
    const struct profile *tables = &asking->scope.sums->tables;
    bool by_tid = filter_uses(filter, MATCH_TID);
    bool narrows = by_tid || filter_uses(filter, MATCH_PID) || filter_uses(filter, MATCH_CGROUP);

    if ((narrows || asking->by_thread == THREADS_EACH) &&
        !store_threads_read_tasks(&asking->threads, err))
        return false;
    asking->narrows_tasks = narrows && !asking->with_waits;
    for (uint32_t row = 1; narrows && row < tables->threads.count; row++) {
        if (!filter_passes(filter, MATCH_PID, MATCH_PID, tables, row) ||
            !filter_passes(filter, MATCH_COMM, MATCH_CGROUP, tables, row))
            continue;
        /* The kernel gives the same number to a task that is being torn down. */
        if (by_tid && tables->threads.items[row].tid == SEVERAL_TASKS &&
            !same_string(tables->threads.items[row].name, "[exited]"))
            return fail_merged_threads(tables, row, err);
        if (filter_passes(filter, MATCH_TID, MATCH_TID, tables, row))
            array_push(&asking->tasks, asking->threads.task_ids.items[row - 1]);
    }
    return true;
}

#define TIME_S "toUInt32(hour) + 60 * minute"

/* Ids go as tables of their own, so no name is ever in the text. */
static bool select_sums(const struct asking *asking, const char *columns, const char *keys,
                        bool joins, struct buffer *answer, struct error *err)
{
    const struct scope *scope = &asking->scope;
    const uint64_t hour_s = HOUR_MINUTES * MINUTE_NS / NS_PER_S;
    uint64_t from_s = scope->from_ns / NS_PER_S, to_s = scope->to_ns / NS_PER_S;
    struct given_table tables[5] = {given_ids("attempts", &scope->attempts)}, *next = tables + 1;
    struct buffer sql = {0};

    buffer_printf(&sql,
                  "SELECT %s FROM @samples%s WHERE %s AND hour >= toDateTime(%" PRIu64
                  ") AND hour < toDateTime(%" PRIu64 ") AND attempt IN attempts",
                  columns, joins ? " ALL INNER JOIN classes USING stack" : "", scope->days,
                  from_s / hour_s * hour_s, to_s);
    if (!scope->has_whole_loads && (from_s % hour_s || to_s % hour_s))
        buffer_printf(&sql, " AND " TIME_S " BETWEEN %" PRIu64 " AND %" PRIu64, from_s, to_s - 1);
    if (asking->narrows_series) {
        buffer_put_string(&sql, " AND series IN chosen_series");
        *next++ = given_ids("chosen_series", &asking->series);
    }
    if (asking->narrows_tasks) {
        buffer_put_string(&sql, " AND task IN chosen_tasks");
        *next++ = given_ids("chosen_tasks", &asking->tasks);
    }
    if (joins)
        *next = (struct given_table){"classes", "stack UInt64, class UInt32",
                                     buffer_bytes(&asking->classes)};
    buffer_printf(&sql, " GROUP BY %s", keys);
    answer->size = 0;

    bool ok = (asking->narrows_series && !asking->series.count) ||
              (asking->narrows_tasks && !asking->tasks.count) || (joins && !asking->classes.size) ||
              clickhouse_select(scope->server, buffer_string(&sql), tables, answer, err);

    buffer_free(&sql);
    return ok;
}

struct sum_row {
    uint64_t series, stack, thread, tick, waker_task, waker_stack;
    struct sample_sum amount;
};

static void find_keys(const struct asking *asking, string_array *keys)
{
    array_push(keys, string_copy("series"));
    array_push(keys, string_copy(asking->by_class ? "class" : "stack"));
    if (asking->by_thread != THREADS_BY_NAME)
        array_push(keys, string_copy(asking->by_thread == THREADS_EACH ? "task" : "attempt"));
    if (asking->tick_s)
        array_push(keys, string_printf("bitShiftLeft(toUInt64(intDiv(" TIME_S " - %" PRIu64
                                       ", %" PRIu64 ")), 32)",
                                       asking->scope.from_ns / NS_PER_S, asking->tick_s));
}

/*
 * Grouping by one number is three times as fast as by two. The keys are hashes, but for a class and
 * a tick, which lie in different halves; so their XOR tells as much as they do.
 */
static bool select_rows(const struct asking *asking, struct buffer *answer, struct error *err)
{
    string_array keys = {0};
    struct buffer columns = {0}, group = {0};

    find_keys(asking, &keys);
    array_each (key, &keys) {
        buffer_printf(&columns, "any(%s), ", *key);
        buffer_printf(&group, key == array_last(&keys) ? "%s" : "bitXor(%s, ", *key);
    }
    buffer_printf(&group, "%.*s", (int)keys.count - 1, ")))");
    buffer_put_string(&columns, asking->with_waits ? "waker_task, waker_stack, sum(samples)"
                                                   : "sum(samples)");
    if (asking->with_waits) {
        buffer_put_string(&group, ", waker_task, waker_stack");
        buffer_printf(&columns, " + sumIf(carried, " TIME_S " = %" PRIu64 ")",
                      asking->scope.from_ns / NS_PER_S);
    }
    if (asking->with_waits && asking->tick_s)
        buffer_printf(&columns, ", sumIf(carried, " TIME_S " != %" PRIu64 ")",
                      asking->scope.from_ns / NS_PER_S);
    if (asking->scope.is_uneven)
        buffer_put_string(&columns, ", sum(weight), sum(squares)");

    bool ok = select_sums(asking, buffer_string(&columns), buffer_string(&group), asking->by_class,
                          answer, err);

    string_array_free(&keys);
    buffer_free(&columns);
    buffer_free(&group);
    return ok;
}

static struct sum_row next_row(const struct asking *asking, struct cursor *rows)
{
    struct sum_row row = {cursor_u64(rows)};

    row.stack = asking->by_class ? cursor_u32(rows) : cursor_u64(rows);
    row.thread = asking->by_thread == THREADS_BY_NAME ? 0 : cursor_u64(rows);
    row.tick = asking->tick_s ? cursor_u64(rows) >> 32 : 0;
    row.waker_task = asking->with_waits ? cursor_u64(rows) : 0;
    row.waker_stack = asking->with_waits ? cursor_u64(rows) : 0;
    row.amount.samples = cursor_u64(rows);
    row.amount.carried = asking->with_waits && asking->tick_s ? cursor_u64(rows) : 0;
    row.amount.weight = asking->scope.is_uneven ? cursor_u64(rows) : 0;
    row.amount.squares = asking->scope.is_uneven ? row_real(rows) : 0;
    rows->failed |= !(row.amount.squares >= 0 && row.amount.squares < 1e300);
    return row;
}

static void want_stack(struct asking *asking, struct id_map *seen, uint64_t id)
{
    if (!id || id_map_get(seen, id, 0))
        return;
    id_map_set(seen, id, 0, true);
    array_push(&asking->stacks, id);
}

/* The stacks come first where they are to be put in classes, and otherwise out of the sums. */
static bool fetch(struct asking *asking, struct buffer *answer, struct error *err)
{
    struct id_map seen = {0};
    bool ok = asking->by_class ? select_sums(asking, "stack", "stack", false, answer, err)
                               : select_rows(asking, answer, err);

    for (struct cursor rows = cursor_over(buffer_bytes(answer)); ok && cursor_left(&rows);) {
        struct sum_row row = asking->by_class ? (struct sum_row){.stack = cursor_u64(&rows)}
                                              : next_row(asking, &rows);

        want_stack(asking, &seen, row.stack);
        want_stack(asking, &seen, row.waker_stack);
    }
    id_map_free(&seen);
    ok = ok && store_read_stacks(&asking->scope, &asking->stacks, &asking->stack_rows, err);
    if (!ok || !asking->by_class)
        return ok;
    stack_classes_find(&asking->scope, &asking->stacks, &asking->stack_rows, &asking->classes);
    return select_rows(asking, answer, err);
}

static uint32_t thread_of(struct asking *asking, const struct series *series, uint64_t id)
{
    if (asking->by_thread == THREADS_EACH)
        return id_map_get(&asking->threads.row_of_task, id, 0);

    uint32_t recording =
        asking->by_thread == THREADS_BY_NAME ? 1 : id_map_get(&asking->scope.row_of_attempt, id, 0);

    return recording ? store_threads_by_name(&asking->threads, series, recording) : 0;
}

static void add_wait_fields(const struct asking *asking, const struct series *series,
                            const struct sum_row *row)
{
    struct sample_block *block = &asking->scope.sums->rows;

    sample_block_set_field(block, WAIT_FIELD_FLAGS, series->wait_flags);
    sample_block_set_field(block, WAIT_FIELD_WAKER, series->waker);
    sample_block_set_field(block, WAIT_FIELD_SYSCALL, series->syscall);
    sample_block_set_field(block, WAIT_FIELD_WAKER_THREAD,
                           id_map_get(&asking->threads.row_of_task, row->waker_task, 0));
    sample_block_set_field(block, WAIT_FIELD_WAKER_STACK,
                           id_map_get(&asking->stack_rows, row->waker_stack, 0));
}

static bool add_row(struct asking *asking, struct sum_row row)
{
    const struct scope *scope = &asking->scope;
    const struct profile *tables = &scope->sums->tables;
    const struct series *series = store_threads_series(&asking->threads, row.series);
    uint64_t time_ns = scope->from_ns + row.tick * asking->tick_s * NS_PER_S;

    if (!series)
        return false;

    const uint64_t values[COLUMN_END] = {
        [COLUMN_TIME] = time_ns - MIN(time_ns, tables->realtime_ns),
        [COLUMN_THREAD] = thread_of(asking, series, row.thread),
        [COLUMN_CPU] = CPU_UNKNOWN,
        [COLUMN_STACK] =
            asking->by_class ? row.stack : id_map_get(&asking->stack_rows, row.stack, 0),
        [COLUMN_EVENT] = series->event,
        [COLUMN_STATE] = series->state,
    };

    if (!values[COLUMN_THREAD] || !values[COLUMN_STACK] ||
        values[COLUMN_STACK] >= tables->stacks.count || !series->event || time_ns >= scope->to_ns)
        return false;
    row.amount.weight += row.amount.samples * series->period;
    row.amount.squares +=
        (double)row.amount.samples * (double)series->period * (double)series->period;
    sums_add(scope->sums, values, row.amount);
    if (tables->events.items[series->event].off_cpu)
        add_wait_fields(asking, series, &row);
    return true;
}

/* Where nothing was filtered, the rows must add up to what was loaded. */
static void check_total(const struct asking *asking)
{
    const struct sums *sums = asking->scope.sums;
    uint64_t samples = 0;

    if (!asking->scope.has_whole_loads || asking->narrows_series || sums->was_filtered)
        return;
    array_each (amount, &sums->amounts)
        samples += amount->samples;
    if (samples != sums->tables.sample_count)
        scope_note(&asking->scope,
                   string_printf(
                       "The store has %s samples here, but %s were loaded: rows were lost or "
                       "copied on the server.",
                       format_count(samples).text, format_count(sums->tables.sample_count).text));
}

static bool ask(struct asking *asking, struct error *err)
{
    struct buffer answer = {0};

    plan(asking);
    if (!store_threads_read_series(&asking->threads, err) || !choose_tasks(asking, err))
        return false;
    choose_series(asking);

    bool ok = fetch(asking, &answer, err);

    for (struct cursor rows = cursor_over(buffer_bytes(&answer)); ok && cursor_left(&rows);)
        ok = (add_row(asking, next_row(asking, &rows)) && !rows.failed) ||
             scope_fail_lost_rows(&asking->scope, err);
    buffer_free(&answer);
    asking->scope.sums->was_filtered =
        asking->narrows_tasks ||
        (asking->narrows_series && filter_uses(asking->scope.question->filter, MATCH_COMM)) ||
        (asking->by_class && asking->classes.size != asking->stacks.count * STACK_CLASS_BYTES);
    if (ok)
        check_total(asking);
    if (ok && asking->by_thread != asking->scope.question->threads && !asking->with_waits)
        scope_forget_hosts(&asking->scope);
    return ok;
}

bool store_ask(struct clickhouse *server, const struct store_question *question,
               struct store_answer *answer, struct error *err)
{
    struct asking asking = {.scope = {server, question, sums_new()},
                            .threads.scope = &asking.scope};
    bool ok = scope_find(&asking.scope, err) && ask(&asking, err);

    *answer = (struct store_answer){
        asking.scope.sums, asking.tick_s * NS_PER_S ?: asking.scope.to_ns - asking.scope.from_ns,
        !asking.with_waits};
    store_threads_free(&asking.threads);
    scope_free(&asking.scope);
    array_free(&asking.series);
    array_free(&asking.tasks);
    array_free(&asking.stacks);
    buffer_free(&asking.classes);
    id_map_free(&asking.stack_rows);
    return ok;
}
