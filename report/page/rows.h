/*
 * The page's samples, in bounded memory. A row is the samples of one path in one tick, and ticks
 * grow tenfold while there are too many rows. Sums are never affected.
 */
#pragma once

#include "report/select/selection.h"

struct page_row {
    uint64_t tick;
    uint32_t path;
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

void page_rows_add(struct page_rows *rows, uint64_t time_ns, uint32_t path, uint64_t weight);

/* Leaves one row for each tick and path, in time order. */
void page_rows_settle(struct page_rows *rows);
