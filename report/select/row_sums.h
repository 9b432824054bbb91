/* Adding up samples by a row of a table that may be much larger than the CPU's caches. */
#pragma once

#include "report/select/selection.h"

/* A zeroed one is empty. */
struct row_sums {
    amount_array amounts;
    /* Nearly all samples have one weight. Those are only counted, in a quarter of the memory. */
    u32_array counts;
    uint64_t counted, usual_weight;
};

/* Each of `rows` is below `row_count`, which may grow from call to call. */
void row_sums_add(struct row_sums *sums, size_t row_count, const uint64_t *rows,
                  const uint64_t *weights, size_t count);

/* Adds the sums to `total`, which is extended to `row_count`, and leaves `sums` empty. */
void row_sums_move(struct row_sums *sums, size_t row_count, amount_array *total);

void row_sums_free(struct row_sums *sums);
