/* Rows on their way to the store. Many small recordings share one round of inserts. */
#pragma once

#include "format/store/schema.h"
#include "format/support/hash.h"

/* Their rows are keyed by a day and a hash of their content, so any loader may write any. */
enum dictionary {
    DICTIONARY_SYMBOLS,
    DICTIONARY_FRAMES,
    DICTIONARY_STACKS,
    DICTIONARY_SERIES,
    DICTIONARY_TASKS,
    DICTIONARY_END,
};

struct pending_row {
    uint64_t id;
    uint32_t day;
    size_t offset;
};

struct dictionary_rows {
    struct id_map seen; /* in this run, by id and day */
    ARRAY(struct pending_row) pending;
    struct buffer rows;
};

/* A zeroed one is empty. */
struct store_batch {
    struct dictionary_rows dictionaries[DICTIONARY_END];
    /* The columns of `samples` that are left out of the first are 0 for events of one period. */
    struct buffer even_samples, uneven_samples;
    struct buffer loads;
    uint32_t first_day, last_day;
};

/*
 * Begins a row with its day and id, and gives the buffer for the rest of it; or NULL if the row
 * was sent before.
 */
struct buffer *store_batch_add(struct store_batch *batch, enum dictionary dictionary, uint32_t day,
                               uint64_t id);

bool store_batch_is_full(const struct store_batch *batch);

/*
 * Inserts all and empties the batch. The loads go last, and nothing counts without them, so a
 * failure or a kill leaves no trace in any answer.
 */
bool store_batch_send(struct store_batch *batch, struct clickhouse *server, struct error *err);
void store_batch_free(struct store_batch *batch);
