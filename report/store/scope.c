#include "report/store/scope.h"

#include <inttypes.h>

#include "format/store/rows.h"
#include "format/table_rows.h"
#include "report/history/coverage.h"
#include "report/history/missing.h"
#include "report/source/parts.h"

struct reading {
    struct scope *scope;
    char *overlap; /* the condition on loads */
    uint64_t kept_from_ns;
    struct id_map header_numbers;
    ARRAY(struct tape_header) headers;
};

static bool read_headers(struct reading *reading, struct error *err)
{
    struct scope *scope = reading->scope;
    char *sql = string_printf("SELECT recording, argMin(header, start_ns) FROM @loads WHERE %s "
                              "GROUP BY recording",
                              reading->overlap);
    struct buffer answer = {0};
    bool ok = clickhouse_select(scope->server, sql, NULL, &answer, err);
    struct cursor rows = cursor_over(buffer_bytes(&answer));

    while (ok && cursor_left(&rows)) {
        uint64_t recording = cursor_u64(&rows);
        struct tape_header header = {0};

        row_message(&rows, &tape_header_schema, &header);
        if (rows.failed ||
            !filter_passes_host(scope->question->filter, header.host, header.labels)) {
            wire_free(&tape_header_schema, &header);
            continue;
        }
        array_push(&reading->headers, header);
        array_push(&scope->recordings, recording);
        id_map_set(&reading->header_numbers, recording, 0, (uint32_t)reading->headers.count);
    }
    buffer_free(&answer);
    free(sql);
    return ok && (!rows.failed || clickhouse_fail_answer(scope->server, err));
}

static bool fail_no_load(const struct reading *reading, struct error *err)
{
    const struct scope *scope = reading->scope;
    const struct filter *filter = scope->question->filter;
    struct missing missing = {clickhouse_name(scope->server), filter, scope->question->is_base};
    char *sql = string_printf("SELECT host, labels, min(start_ns), max(end_ns) FROM @loads WHERE "
                              "end_ns >= %" PRIu64 " GROUP BY host, labels, start_ns >= %" PRIu64
                              " ORDER BY host",
                              reading->kept_from_ns, scope->from_ns);
    struct buffer answer = {0};
    bool ok = clickhouse_select(scope->server, sql, NULL, &answer, err);

    for (struct cursor rows = cursor_over(buffer_bytes(&answer)); ok && cursor_left(&rows);) {
        char *host = row_text(&rows);
        string_array labels = {0};

        for (uint64_t count = cursor_varint(&rows); count && cursor_left(&rows); count--)
            array_push(&labels, row_text(&rows));

        uint64_t from_ns = cursor_u64(&rows);

        missing_see(&missing, host, labels, MAX(from_ns, reading->kept_from_ns), cursor_u64(&rows));
        string_array_free(&labels);
        free(host);
    }
    buffer_free(&answer);
    free(sql);
    return ok && missing_fail(&missing, err);
}

static void add_events(struct scope *scope, const struct profile *summary, struct cursor counts)
{
    struct sums *sums = scope->sums;

    array_each (event, &summary->events) {
        uint32_t row = interner_add(&scope->event_names, string_bytes(event->name));

        if (row == sums->tables.events.count) {
            wire_copy(&profile_event_schema, event, array_add(&sums->tables.events));
        } else {
            u64_array *cuts = &sums->tables.events.items[row].cuts;

            array_extend(cuts, event->cuts.count);
            for (size_t cut = 0; cut < event->cuts.count; cut++)
                cuts->items[cut] += event->cuts.items[cut];
        }
        array_extend(&sums->event_samples, row + 1);
        sums->event_samples.items[row] += cursor_u64(&counts);
    }
    sums->tables.sample_count += summary->sample_count;
}

static void shift_gaps(struct tape_gap *gaps, size_t count, uint64_t shift_ns)
{
    for (size_t i = 0; i < count; i++)
        gaps[i] = (struct tape_gap){gaps[i].from_ns + shift_ns, gaps[i].to_ns + shift_ns};
}

/* Gives the recording's row, or 0 if the summary makes no sense. Loads come in order of time. */
static uint32_t add_recording(struct reading *reading, uint64_t id, struct profile *summary)
{
    struct scope *scope = reading->scope;
    struct profile *tables = &scope->sums->tables;
    struct profile_recording *part = summary->recordings.items;
    uint32_t header = id_map_get(&reading->header_numbers, id, 0);
    uint32_t row = id_map_get(&scope->row_of_recording, id, 0);

    if (summary->recordings.count != 1 || !header || summary->realtime_ns < tables->realtime_ns ||
        day_of(summary->realtime_ns) >= LAST_DAY || day_of(part->end_ns) >= LAST_DAY ||
        part->start_ns > part->end_ns)
        return 0;
    tables->realtime_ns = tables->realtime_ns ?: summary->realtime_ns;

    uint64_t shift_ns = summary->realtime_ns - tables->realtime_ns;

    part->start_ns += shift_ns;
    part->end_ns += shift_ns;
    shift_gaps(part->health.doubts.items, part->health.doubts.count, shift_ns);
    shift_gaps(part->health.gaps.items, part->health.gaps.count, shift_ns);
    if (row) {
        recording_join(&tables->recordings.items[row], part);
        return row;
    }

    struct tape_header whole = reading->headers.items[header - 1];

    reading->headers.items[header - 1] = (struct tape_header){.notes = whole.notes};
    whole.notes = part->header.notes;
    part->header.notes = (string_array){0};
    wire_free(&tape_header_schema, &part->header);
    part->header = whole;
    row = (uint32_t)tables->recordings.count;
    id_map_set(&scope->row_of_recording, id, 0, row);
    array_push(&tables->recordings, *part);
    summary->recordings.count = 0;
    return row;
}

static bool add_load(struct reading *reading, struct cursor *rows)
{
    struct scope *scope = reading->scope;
    uint64_t attempt = cursor_u64(rows), recording = cursor_u64(rows);
    uint64_t start_ns = cursor_u64(rows), end_ns = cursor_u64(rows), sum_rows = cursor_u64(rows);
    bool is_uneven = cursor_u8(rows);
    struct cursor counts = row_numbers(rows);
    struct profile summary = {0};

    row_message(rows, &profile_schema, &summary);

    uint32_t row = rows->failed ? 0 : add_recording(reading, recording, &summary);
    uint64_t from_ns = MAX(start_ns, scope->from_ns), to_ns = MIN(end_ns, scope->to_ns);
    double within_ns = from_ns < to_ns ? (double)(to_ns - from_ns) : 0;

    if (row) {
        add_events(scope, &summary, counts);
        id_map_set(&scope->row_of_attempt, attempt, 0, row);
        scope->is_uneven |= is_uneven;
        scope->has_whole_loads &= start_ns >= scope->from_ns && end_ns < scope->to_ns;
        scope->sum_rows += (uint64_t)((double)MIN(sum_rows, UINT32_MAX) * within_ns /
                                      (double)MAX(end_ns - start_ns, 1));
        scope->hosts_ns += within_ns;
    }
    wire_free(&profile_schema, &summary);
    return row;
}

static bool read_loads(struct reading *reading, struct error *err)
{
    struct scope *scope = reading->scope;
    char *condition = string_printf("%s AND recording IN recordings", reading->overlap);
    char *counted = store_counted_sql(condition);
    char *sql = string_printf("SELECT attempt, recording, start_ns, end_ns, sum_rows, uneven, "
                              "event_samples, summary FROM @loads WHERE %s AND attempt IN attempts "
                              "ORDER BY start_ns, recording LIMIT 1 BY attempt",
                              reading->overlap);
    struct buffer answer = {0};
    bool ok =
        store_select_ids(scope->server, counted,
                         (struct given_table[]){given_ids("recordings", &scope->recordings), {0}},
                         &scope->attempts, err) &&
        clickhouse_select(scope->server, sql,
                          (struct given_table[]){given_ids("attempts", &scope->attempts), {0}},
                          &answer, err);

    scope->has_whole_loads = true;
    for (struct cursor rows = cursor_over(buffer_bytes(&answer)); ok && cursor_left(&rows);)
        ok = add_load(reading, &rows) || clickhouse_fail_answer(scope->server, err);
    buffer_free(&answer);
    free(sql);
    free(counted);
    free(condition);
    return ok;
}

/* What lies in days that were dropped is missing, like any gap. */
static void settle_window(struct reading *reading)
{
    struct scope *scope = reading->scope;
    struct profile *tables = &scope->sums->tables;
    uint64_t last_ns = 0,
             dropped_ns = reading->kept_from_ns - MIN(reading->kept_from_ns, tables->realtime_ns);

    for (size_t row = 1; row < tables->recordings.count; row++) {
        struct profile_recording *recording = &tables->recordings.items[row];

        recording->start_ns = MIN(MAX(recording->start_ns, dropped_ns), recording->end_ns);
        last_ns = MAX(last_ns, tables->realtime_ns + recording->end_ns);
    }
    scope->from_ns = MAX(scope->from_ns, tables->realtime_ns / MINUTE_NS * MINUTE_NS);
    scope->to_ns =
        MAX(MIN(scope->to_ns, (last_ns / MINUTE_NS + 1) * MINUTE_NS), scope->from_ns + MINUTE_NS);
    scope->days = string_printf("day BETWEEN toDate(%u) AND toDate(%u)", day_of(scope->from_ns),
                                day_of(scope->to_ns - 1));
}

bool scope_find(struct scope *scope, struct error *err)
{
    const struct filter *filter = scope->question->filter;
    struct store_state state = {0};
    bool ok = store_read_state(scope->server, &state, err) &&
              (state.exists ||
               fail(err, "%s has no tables of Ringtape's", clickhouse_name(scope->server)) ||
               fail_advice(err, "check the database's name, or load tapes with " CONV_NAME
                                " --store first."));
    struct reading reading = {scope,
                              .kept_from_ns = (uint64_t)state.first_day * DAY_MINUTES * MINUTE_NS};

    scope->from_ns =
        MAX(filter->from.kind == TIME_OPEN ? 0 : filter->from.ns, reading.kept_from_ns);
    scope->to_ns = filter->to.kind == TIME_OPEN ? INT64_MAX : filter->to.ns;
    reading.overlap = string_printf(
        "day >= toDate(%u) AND end_ns >= %" PRIu64 " AND start_ns < %" PRIu64,
        day_of(scope->from_ns), scope->from_ns, scope->to_ns > scope->from_ns ? scope->to_ns : 0);
    ok = ok && read_headers(&reading, err) &&
         (!scope->recordings.count || read_loads(&reading, err)) &&
         (scope->sums->tables.recordings.count > 1 || fail_no_load(&reading, err));
    if (ok)
        settle_window(&reading);
    array_each (header, &reading.headers)
        wire_free(&tape_header_schema, header);
    array_free(&reading.headers);
    id_map_free(&reading.header_numbers);
    free(reading.overlap);
    free(state.cluster);
    return ok;
}

void scope_free(struct scope *scope)
{
    free(scope->days);
    array_free(&scope->attempts);
    array_free(&scope->recordings);
    id_map_free(&scope->row_of_attempt);
    id_map_free(&scope->row_of_recording);
    interner_free(&scope->event_names);
}

void scope_note(const struct scope *scope, char *note)
{
    string_array *notes = &scope->sums->tables.recordings.items[1].header.notes;

    /* A report shows only the first few. */
    array_push(notes, note);
    memmove(notes->items + 1, notes->items, (notes->count - 1) * sizeof *notes->items);
    notes->items[0] = note;
}

void scope_forget_hosts(struct scope *scope)
{
    struct profile *tables = &scope->sums->tables;
    struct profile_recording *all = &tables->recordings.items[1];
    struct interner hosts = {0};

    for (size_t row = 1; row < tables->recordings.count; row++)
        interner_add(&hosts, string_bytes(tables->recordings.items[row].header.host));
    if (hosts.entries.count > 1) {
        /* One host's gap is no gap of all. */
        all->health.gaps.count = 0;
        for (size_t row = 2; row < tables->recordings.count; row++) {
            tables->recordings.items[row].health.gaps.count = 0;
            recording_join(all, &tables->recordings.items[row]);
            wire_free(ROW_SCHEMA(recordings), &tables->recordings.items[row]);
        }
        tables->recordings.count = 2;
        free(all->header.host);
        all->header.host = string_printf("%s hosts", format_count(hosts.entries.count).text);
        string_array_free(&all->header.labels);
        scope->sums->hosts_ns = scope->hosts_ns;
    }
    interner_free(&hosts);
}

bool scope_fail_lost_rows(const struct scope *scope, struct error *err)
{
    return fail(err, "%s lacks rows that its samples refer to, or has damaged ones",
                clickhouse_name(scope->server)) ||
           fail_advice(err, "ask again, since an old day may just have been dropped. Otherwise the "
                            "server has lost data.");
}
