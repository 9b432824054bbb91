/* What conv and rpt agree on about a store. doc/store-schema.md describes the tables. */
#pragma once

#include "format/store/clickhouse.h"
#include "format/support/units.h"

enum { STORE_VERSION = 1 };

#define MINUTE_NS (60 * NS_PER_S)
enum { HOUR_MINUTES = 60, DAY_MINUTES = 1440, LAST_DAY = 49000 /* in 2104 */ };

/* Days are those of UTC, and count from the epoch. */
static inline uint32_t day_of(uint64_t since_epoch_ns)
{
    return (uint32_t)MIN(since_epoch_ns / MINUTE_NS / DAY_MINUTES, (uint64_t)LAST_DAY);
}

/* Each boot puts the kernel elsewhere. The store has it here, so that hosts share their stacks. */
#define STORE_KERNEL_TEXT UINT64_C(0xffffffff81000000)

/* The tid of threads that share a name, and are summed as one. */
#define SEVERAL_TASKS UINT32_MAX

enum symbol_kind { SYMBOL_IMAGE = 1, SYMBOL_FILE, SYMBOL_FUNCTION, SYMBOL_CODE };

/* Only the recordings in which a function was sampled have its code, so that is a row of its own.
 */
static inline uint64_t code_id_of(uint64_t function_id)
{
    return ~function_id;
}

/* What the table `about` says. */
struct store_state {
    bool exists;
    char *cluster;      /* "" if there is none. The caller frees it */
    uint32_t keep_days; /* 0: for ever */
    uint32_t first_day; /* earlier ones may be dropped on some shards, and count on none */
    uint32_t today;     /* by the server's clock */
    uint64_t revision;
};

/*
 * The first thing to do with a server. It fails if a shard is down, or the store is of another
 * version. It turns off the user's settings that would allow partial answers.
 */
bool store_read_state(struct clickhouse *server, struct store_state *state, struct error *err);

/*
 * The query for the attempts that count, among the loads for which `condition` holds. An attempt
 * counts unless a better one has any of the same chunks. The caller frees it.
 */
char *store_counted_sql(const char *condition) NEVER_NULL;

/* Appends the answer of a query whose only column is a UInt64. */
bool store_select_ids(struct clickhouse *server, const char *sql, const struct given_table *tables,
                      u64_array *ids, struct error *err);
