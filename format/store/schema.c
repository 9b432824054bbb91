#include "format/store/schema.h"

#include "format/store/rows.h"
#include "format/support/text.h"

static bool forbid_partial_answers(struct clickhouse *server, struct store_state *state,
                                   struct error *err)
{
    struct buffer answer = {0};
    bool ok = clickhouse_select(
        server,
        "SELECT toUInt32(now()), groupArray(name) FROM system.settings WHERE name = 'readonly' OR "
        "(name LIKE '%overflow_mode' AND value != 'throw') OR "
        "(name = 'skip_unavailable_shards' AND value NOT IN ('0', 'false'))",
        NULL, &answer, err);
    struct cursor rows = cursor_over(buffer_bytes(&answer));

    state->today = day_of(cursor_u32(&rows) * NS_PER_S);
    for (uint64_t count = cursor_varint(&rows); ok && count && !rows.failed; count--) {
        char *name = row_text(&rows);

        rows.failed |= !clickhouse_is_plain_name(name);
        if (!rows.failed && !same_string(name, "readonly"))
            clickhouse_set(server, name, ends_with(name, "overflow_mode") ? "throw" : "0");
        free(name);
    }
    ok = ok && ((!rows.failed && !cursor_left(&rows)) || clickhouse_fail_answer(server, err));
    buffer_free(&answer);
    return ok;
}

static bool fail_other_version(const struct clickhouse *server, uint64_t version, struct error *err)
{
    return fail(err, "%s has version %llu of the schema, and this Ringtape knows version %d",
                clickhouse_name(server), (unsigned long long)version, STORE_VERSION) ||
           fail_advice(err, "install the release that made it, or name another database.");
}

/* The column `version` is the one thing that every later schema keeps. */
static bool check_version(struct clickhouse *server, struct store_state *state, struct error *err)
{
    char *sql =
        string_printf("SELECT toUInt64(count()) FROM system.tables WHERE database = '%s' AND "
                      "name = 'about'",
                      clickhouse_database(server));
    u64_array tables = {0}, versions = {0};
    bool ok = store_select_ids(server, sql, NULL, &tables, err);

    if (ok && tables.count && tables.items[0] &&
        !(ok = store_select_ids(server, "SELECT DISTINCT toUInt64(version) FROM @about", NULL,
                                &versions, err)) &&
        !*err->advice)
        error_advise(err, clickhouse_last_code(server) == CLICKHOUSE_NO_TABLE ||
                                  clickhouse_last_code(server) == CLICKHOUSE_NO_DATABASE
                              ? "a shard lacks the tables. Run " CONV_NAME
                                " --store with --cluster on that server's URL."
                              : "the database seems to be another program's. Name a new one.");
    array_each (version, &versions)
        ok = ok && (*version == STORE_VERSION || fail_other_version(server, *version, err));
    state->exists = versions.count;
    array_free(&tables);
    array_free(&versions);
    free(sql);
    return ok;
}

static bool read_about(struct clickhouse *server, struct store_state *state, struct error *err)
{
    struct buffer answer = {0};
    bool ok = clickhouse_select(server,
                                "SELECT max(cluster), argMax(keep_days, (revision, keep_days)), "
                                "toUInt16(max(first_day)), max(revision) FROM @about",
                                NULL, &answer, err);
    struct cursor rows = cursor_over(buffer_bytes(&answer));

    free(state->cluster);
    state->cluster = row_text(&rows);
    state->keep_days = cursor_u32(&rows);
    state->first_day = cursor_u16(&rows);
    state->revision = cursor_u64(&rows);
    buffer_free(&answer);
    return ok &&
           ((!rows.failed && (!*state->cluster || clickhouse_is_plain_name(state->cluster))) ||
            clickhouse_fail_answer(server, err));
}

bool store_read_state(struct clickhouse *server, struct store_state *state, struct error *err)
{
    state->cluster = state->cluster ?: string_copy("");
    return (state->today || forbid_partial_answers(server, state, err)) &&
           check_version(server, state, err) && (!state->exists || read_about(server, state, err));
}

char *store_counted_sql(const char *condition)
{
    return string_printf(
        "SELECT arrayJoin(arrayFilter((a, f, e, r) -> NOT arrayExists((f2, e2, r2) -> "
        "f2 < e AND f < e2 AND r2 > r, firsts, ends, ranks), ids, firsts, ends, ranks)) AS counted "
        "FROM (SELECT groupArray(attempt) AS ids, groupArray(first_chunk) AS firsts, "
        "groupArray(end_chunk) AS ends, groupArray((generation, tape_samples, attempt)) AS ranks "
        "FROM @loads WHERE %s GROUP BY recording, segment)",
        condition);
}

bool store_select_ids(struct clickhouse *server, const char *sql, const struct given_table *tables,
                      u64_array *ids, struct error *err)
{
    struct buffer answer = {0};
    bool ok = clickhouse_select(server, sql, tables, &answer, err) &&
              (answer.size % sizeof(uint64_t) == 0 || clickhouse_fail_answer(server, err));

    for (struct cursor rows = cursor_over(buffer_bytes(&answer)); ok && cursor_left(&rows);)
        array_push(ids, cursor_u64(&rows));
    buffer_free(&answer);
    return ok;
}
