/*
 * The page's samples, in bounded memory. A row is the samples of one stack, thread, state and cause
 * in one tick, and ticks grow tenfold while there are too many rows. Sums are never affected.
 */
#pragma once

#include "report/select/selection.h"

struct page_row {
    uint64_t tick;
    uint32_t thread, stack;
    enum sample_state state;
    uint32_t cause;     /* of a wait, as waits.h numbers them */
    uint64_t length_ns; /* of a wait, if that is not its weight */
    uint64_t carried;   /* of a store's waits, those that began before the tick */
    struct amount amount;
};

/* Set the first three fields. */
struct page_rows {
    uint64_t tick_ns;
    uint64_t longest_tick_ns; /* past it, rows may exceed `most` */
    size_t most;
    size_t settled; /* how many there were after they were last merged */
    ARRAY(struct page_row) list;
};

/* `time_ns` gives the row its tick. */
void page_rows_add(struct page_rows *rows, uint64_t time_ns, struct page_row row);

/* Merges equal rows, and sorts them by thread and time. */
void page_rows_settle(struct page_rows *rows);
