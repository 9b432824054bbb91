#include "convert/store/tables.h"

#include <unistd.h>

#include "format/store/rows.h"
#include "format/support/text.h"

enum { CREATE_TRIES = 50, CREATE_PAUSE_US = 100000 };

/* In the order of making and of dropping: what is visible first goes, and `about` comes last. */
static const struct table {
    const char *name, *columns, *engine, *order, *shard_key;
} tables[] = {
    {"loads",
     "day Date, attempt UInt64, recording UInt64, segment UInt32, first_chunk UInt32, "
     "end_chunk UInt32, generation UInt32, tape_samples UInt64, closed UInt8, host String, "
     "labels Array(String), start_ns UInt64, end_ns UInt64, sum_rows UInt64, uneven UInt8, "
     "event_samples Array(UInt64), header String, summary String",
     "MergeTree", "recording, segment", "attempt"},
    {"samples",
     "day Date, hour DateTime, minute UInt8, attempt UInt64, series UInt64, task UInt64, "
     "stack UInt64, samples UInt32, carried UInt32, weight UInt64, squares Float64, "
     "waker_task UInt64, waker_stack UInt64",
     "MergeTree", "hour, attempt, series, task, stack, samples, minute", "attempt"},
    {"series",
     "day Date, id UInt64, event String, period UInt64, state UInt8, idle UInt8, process String, "
     "thread String, wait_flags UInt8, waker UInt8, syscall UInt32",
     "ReplacingMergeTree", "id", "id"},
    {"tasks",
     "day Date, id UInt64, recording UInt64, pid UInt32, inner_pid UInt32, instance UInt32, "
     "idle UInt8, process String, command String, tid UInt32, thread String, cgroup String",
     "ReplacingMergeTree", "recording, id", "recording"},
    {"stacks", "day Date, id UInt64, frames Array(UInt64)", "ReplacingMergeTree", "id", "id"},
    {"frames",
     "day Date, id UInt64, functions Array(UInt64), addresses Array(UInt64), files Array(UInt64), "
     "lines Array(UInt64)",
     "ReplacingMergeTree", "id", "id"},
    {"symbols", "day Date, id UInt64, kind UInt8, name String, refs Array(UInt64), detail String",
     "ReplacingMergeTree", "id", "id"},
    {"about", "version UInt32, revision UInt64, cluster String, keep_days UInt32, first_day Date",
     "MergeTree", "revision", "revision"},
};

static bool has_days(const struct table *table)
{
    return starts_with(table->columns, "day ");
}

static const char *local_suffix(const char *cluster)
{
    return *cluster ? "_local" : "";
}

/* Takes `sql`. An old server refuses to make a table while another client is making it. */
static bool run(struct clickhouse *server, char *sql, struct error *err)
{
    bool ok;

    for (int tries = 1; !(ok = clickhouse_execute(server, sql, err)) && tries < CREATE_TRIES &&
                        clickhouse_last_code(server) == CLICKHOUSE_TABLE_EXISTS;
         tries++)
        usleep(CREATE_PAUSE_US);
    free(sql);
    return ok;
}

/* Appends the answer of a query whose only column is a String. Takes `sql`. */
static bool select_texts(struct clickhouse *server, char *sql, string_array *texts,
                         struct error *err)
{
    struct buffer answer = {0};
    bool ok = clickhouse_select(server, sql, NULL, &answer, err);
    struct cursor rows = cursor_over(buffer_bytes(&answer));

    while (ok && cursor_left(&rows))
        array_push(texts, row_text(&rows));
    buffer_free(&answer);
    free(sql);
    return ok && (!rows.failed || clickhouse_fail_answer(server, err));
}

static bool has_column(const struct table *table, const char *column)
{
    const char *at = table->columns;

    for (size_t length = strlen(column); (at = strstr(at, column)); at++)
        if ((at == table->columns || at[-1] == ' ') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

/* The tables of a store whose making was cut short may be there, and nothing else by their names.
 */
static bool check_leftovers(struct clickhouse *server, const char *cluster, struct error *err)
{
    const char *database = clickhouse_database(server);
    string_array found = {0}, engines = {0};
    bool ok =
        select_texts(server,
                     string_printf("SELECT concat(table, ':', name, ' ', type) FROM "
                                   "system.columns WHERE database = '%s'",
                                   database),
                     &found, err) &&
        select_texts(server,
                     string_printf("SELECT concat(name, ':', engine) FROM system.tables WHERE "
                                   "database = '%s' AND name LIKE 'loads%%'",
                                   database),
                     &engines, err);

    array_each (column, &found) {
        size_t length = strcspn(*column, ":");

        for (const struct table *table = tables; ok && table < tables + COUNT_OF(tables); table++)
            if (strlen(table->name) == length && starts_with(*column, table->name) &&
                (*column)[length] && !has_column(table, *column + length + 1))
                ok = fail(err, "%s has a table '%s' of another program", clickhouse_name(server),
                          table->name) ||
                     fail_advice(err, "name a database of its own for Ringtape.");
    }
    array_each (engine, &engines)
        if (ok && same_string(*engine, *cluster ? "loads:MergeTree" : "loads_local:MergeTree"))
            ok = fail(err, "%s was begun %s --cluster", clickhouse_name(server),
                      *cluster ? "without" : "with") ||
                 fail_advice(err, "go on in the same way, or name another database.");
    string_array_free(&found);
    string_array_free(&engines);
    return ok;
}

static bool create_table(struct clickhouse *server, const struct table *table, const char *cluster,
                         struct error *err)
{
    return run(server,
               string_printf("CREATE TABLE IF NOT EXISTS @%s%s (%s) ENGINE = %s %sORDER BY (%s)",
                             table->name, local_suffix(cluster), table->columns, table->engine,
                             has_days(table) ? "PARTITION BY day " : "", table->order),
               err) &&
           (!*cluster ||
            run(server,
                string_printf(
                    "CREATE TABLE IF NOT EXISTS @%s (%s) ENGINE = Distributed('%s', '%s', "
                    "'%s_local', %s)",
                    table->name, table->columns, cluster, clickhouse_database(server), table->name,
                    table->shard_key),
                err));
}

static bool write_about(struct clickhouse *server, const struct store_state *state,
                        struct error *err)
{
    char *target = string_printf("@about%s (version, revision, cluster, keep_days, first_day)",
                                 local_suffix(state->cluster));
    struct buffer row = {0};

    buffer_put_u32(&row, STORE_VERSION);
    buffer_put_u64(&row, state->revision);
    row_put_text(&row, state->cluster);
    buffer_put_u32(&row, state->keep_days);
    buffer_put_u16(&row, (uint16_t)state->first_day);

    bool ok = clickhouse_insert(server, target, buffer_bytes(&row), err);

    buffer_free(&row);
    free(target);
    return ok;
}

static bool create_on(struct clickhouse *server, const char *cluster, struct error *err)
{
    bool ok =
        check_leftovers(server, cluster, err) &&
        run(server,
            string_printf("CREATE DATABASE IF NOT EXISTS `%s`", clickhouse_database(server)), err);

    for (size_t i = 0; ok && i < COUNT_OF(tables); i++)
        ok = create_table(server, &tables[i], cluster, err);

    char *counted = store_counted_sql("1");

    ok = ok &&
         run(server, string_printf("CREATE VIEW IF NOT EXISTS @counted_attempts AS %s", counted),
             err) &&
         write_about(server, &(struct store_state){.cluster = (char *)cluster}, err);
    free(counted);
    return ok;
}

/*
 * The other servers that can be reached at this one's HTTP port. A cluster lists only the ports of
 * the native protocol, so those that share a host with another cannot be told apart.
 */
static bool find_peers(struct clickhouse *server, const char *cluster, string_array *hosts,
                       struct error *err)
{
    char *sql = string_printf(
        "SELECT toUInt64(replica_num) FROM system.clusters WHERE cluster = '%s'", cluster);
    u64_array replicas = {0};
    bool ok = !*cluster || store_select_ids(server, sql, NULL, &replicas, err);

    if (ok && *cluster && !replicas.count)
        ok = fail(err, "%s knows no cluster '%s'", clickhouse_name(server), cluster) ||
             fail_advice(err, "name one from remote_servers in its configuration.");
    array_each (replica, &replicas)
        if (ok && *replica > 1)
            ok =
                fail(err, "the cluster '%s' has replicas, and Ringtape's tables are not replicated",
                     cluster) ||
                fail_advice(err, "define a cluster that has one server for each shard.");
    array_free(&replicas);
    free(sql);
    return ok && (!*cluster ||
                  select_texts(
                      server,
                      string_printf("SELECT host_name FROM system.clusters WHERE cluster = '%s' "
                                    "GROUP BY host_name HAVING count() = 1 AND max(is_local) = 0",
                                    cluster),
                      hosts, err));
}

static bool drop_old_days_on(struct clickhouse *server, const struct store_state *state,
                             struct error *err)
{
    const char *suffix = local_suffix(state->cluster);
    bool ok = true;

    for (const struct table *table = tables; ok && has_days(table); table++) {
        char *sql = string_printf("SELECT DISTINCT toUInt64(day) FROM @%s%s WHERE day < toDate(%u)",
                                  table->name, suffix, state->first_day);
        u64_array days = {0};

        ok = store_select_ids(server, sql, NULL, &days, err);
        array_each (day, &days)
            ok = ok && run(server,
                           string_printf("ALTER TABLE @%s%s DROP PARTITION '%.10s'", table->name,
                                         suffix, format_utc(*day * DAY_MINUTES * MINUTE_NS).text),
                           err);
        array_free(&days);
        free(sql);
    }
    return ok;
}

enum job { JOB_CREATE, JOB_DROP };

static bool do_job(struct clickhouse *server, enum job job, const struct store_state *state,
                   struct error *err)
{
    return job == JOB_CREATE ? create_on(server, state->cluster, err)
                             : drop_old_days_on(server, state, err);
}

/* A peer that cannot be reached in this way is left for a loader that is given its URL. */
static bool do_everywhere(struct clickhouse *server, enum job job, const struct store_state *state,
                          const struct console *console, struct error *err)
{
    string_array hosts = {0};
    bool ok = find_peers(server, state->cluster, &hosts, err) && do_job(server, job, state, err);

    for (size_t i = 0; ok && i < hosts.count; i++) {
        struct error failure = {0};
        struct clickhouse *peer = clickhouse_open_peer(server, hosts.items[i], &failure);

        if (!peer || !do_job(peer, job, state, &failure))
            console_warn(console, "cannot %s on %s, so run this command with its URL too: %s",
                         job == JOB_CREATE ? "make the tables" : "drop old days", hosts.items[i],
                         failure.cause);
        clickhouse_close(peer);
    }
    string_array_free(&hosts);
    return ok;
}

static bool has_old_days(struct clickhouse *server, const struct store_state *state, bool *found,
                         struct error *err)
{
    /* It is written first and dropped last. */
    char *sql =
        string_printf("SELECT id FROM @symbols WHERE day < toDate(%u) LIMIT 1", state->first_day);
    u64_array ids = {0};
    bool ok = store_select_ids(server, sql, NULL, &ids, err);

    *found = ids.count;
    array_free(&ids);
    free(sql);
    return ok;
}

/* Readers learn of the new first day before anything goes, so none ever sees part of a day. */
static bool apply_keep(struct clickhouse *server, const struct store_options *options,
                       const struct console *console, struct store_state *state, struct error *err)
{
    bool is_new = options->sets_keep && options->keep_days != state->keep_days, found = false;

    state->keep_days = is_new ? options->keep_days : state->keep_days;
    state->revision += is_new;

    uint32_t first_day = state->keep_days ? state->today - MIN(state->today, state->keep_days) : 0;
    bool has_moved = first_day > state->first_day;

    state->first_day = MAX(state->first_day, first_day);
    return (!(is_new || has_moved) || write_about(server, state, err)) &&
           (!state->first_day || has_old_days(server, state, &found, err)) &&
           (!(found || has_moved) || do_everywhere(server, JOB_DROP, state, console, err));
}

static bool lacks_tables(const struct clickhouse *server)
{
    return clickhouse_last_code(server) == CLICKHOUSE_NO_TABLE ||
           clickhouse_last_code(server) == CLICKHOUSE_NO_DATABASE;
}

bool store_set_up(struct clickhouse *server, const struct store_options *options,
                  const struct console *console, struct store_state *state, struct error *err)
{
    if (!store_read_state(server, state, err) && !(options->cluster && lacks_tables(server)))
        return false;
    if (!state->exists) {
        struct store_state wanted = {.cluster = (char *)or_empty(options->cluster)};

        if (!do_everywhere(server, JOB_CREATE, &wanted, console, err) ||
            !store_read_state(server, state, err))
            return false;
        console_note(console, "made the tables in %s.", clickhouse_name(server));
    }
    if (options->cluster && !same_string(options->cluster, state->cluster))
        return fail(err, "%s was made %s%s", clickhouse_name(server),
                    *state->cluster ? "for the cluster " : "without a cluster", state->cluster) ||
               fail_advice(err, "leave out --cluster, or name a new database.");
    return apply_keep(server, options, console, state, err);
}
