/*
 * Talking to ClickHouse over HTTP. Values never stand in the text of a query: they travel as rows,
 * in the RowBinary format. Without libcurl, clickhouse_open() fails with that reason.
 */
#pragma once

#include "format/support/buffer.h"

struct clickhouse;

/*
 * `url` is http[s]://[USER@]HOST[:PORT][/DATABASE]. It makes no connection yet. With a `timeout_ns`
 * of 0, a query may take two minutes.
 */
struct clickhouse *clickhouse_open(const char *url, uint64_t timeout_ns, struct error *err);
/* The same database on another host, at the same port. */
struct clickhouse *clickhouse_open_peer(const struct clickhouse *server, const char *host,
                                        struct error *err);
void clickhouse_close(struct clickhouse *server);

/* The URL without its user, for messages. */
const char *clickhouse_name(const struct clickhouse *server);
/* It has only letters, digits, "_" and "-". */
const char *clickhouse_database(const struct clickhouse *server);
bool clickhouse_is_plain_name(const char *name);

/* A table that comes with one query. */
struct given_table {
    const char *name;
    const char *columns; /* "id UInt64" */
    struct bytes rows;
};

static inline struct given_table given_ids(const char *name, const u64_array *ids)
{
    return (struct given_table){
        name, "id UInt64", {(const uint8_t *)ids->items, ids->count * sizeof *ids->items}};
}

/*
 * In each `sql`, "@name" is that table of the database. `tables` ends with a zeroed one, or is
 * NULL. `rows` is replaced by the whole answer, or the query fails.
 */
bool clickhouse_select(struct clickhouse *server, const char *sql, const struct given_table *tables,
                       struct buffer *rows, struct error *err);
/* `target` is "@table (columns)". It returns once every shard has its rows. */
bool clickhouse_insert(struct clickhouse *server, const char *target, struct bytes rows,
                       struct error *err);
bool clickhouse_execute(struct clickhouse *server, const char *sql, struct error *err);

/* Sends this setting with every later query. */
void clickhouse_set(struct clickhouse *server, const char *name, const char *value);

/* ClickHouse's own number for the last failure; 0 if it gave none. */
enum { CLICKHOUSE_TABLE_EXISTS = 57, CLICKHOUSE_NO_TABLE = 60, CLICKHOUSE_NO_DATABASE = 81 };
unsigned clickhouse_last_code(const struct clickhouse *server);

/* For an answer that cannot be parsed. */
bool clickhouse_fail_answer(const struct clickhouse *server, struct error *err);
