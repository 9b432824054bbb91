/* Making a store's tables, and dropping the days that it is to keep no longer. */
#pragma once

#include "format/store/schema.h"
#include "format/support/console.h"

struct store_options {
    const char *url;
    const char *cluster; /* NULL leaves it as it is */
    bool sets_keep;
    uint32_t keep_days; /* 0: for ever */
    uint64_t timeout_ns;
};

/*
 * Reads `state`, makes the tables if they are missing, and applies the options. Any number of
 * loaders may do so at once, and one that was killed is completed by the next.
 */
bool store_set_up(struct clickhouse *server, const struct store_options *options,
                  const struct console *console, struct store_state *state, struct error *err);
