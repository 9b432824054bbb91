/* Which chunks of each segment a store has already, and so which of a tape it still needs. */
#pragma once

#include "format/store/schema.h"
#include "format/support/hash.h"
#include "format/tape_parts.h"

struct ledger_entry {
    uint32_t first_chunk, end_chunk;
    uint64_t samples;
    bool closed;
};

struct ledger_segment {
    uint32_t generation;                /* the highest of any finished attempt */
    ARRAY(struct ledger_entry) entries; /* the attempts that count. They do not overlap */
};

/* A zeroed one is empty. */
struct ledger {
    struct id_map numbers;
    ARRAY(struct ledger_segment) segments;
};

bool ledger_read(struct ledger *ledger, struct clickhouse *server, const u64_array *recordings,
                 struct error *err);
void ledger_free(struct ledger *ledger);

/*
 * False if the store lacks nothing of `part`. Otherwise `needed` becomes the next piece to load:
 * all of it, where that replaces what the store has, or else a run of chunks that is missing.
 */
bool ledger_next_need(const struct ledger *ledger, const struct tape_part *part,
                      struct tape_part *needed);

/* Notes an attempt, which then replaces those that it overlaps. Returns its generation. */
uint32_t ledger_add(struct ledger *ledger, const struct tape_part *part);
