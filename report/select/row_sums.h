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

/* `rows` is a column of `block`. Each is below `row_count`, which may grow from call to call. */
void row_sums_add(struct row_sums *sums, size_t row_count, const uint64_t *rows,
                  const struct sample_block *block);

static inline struct amount row_sums_at(const struct row_sums *sums, size_t row)
{
    struct amount amount =
        amount_of(row < sums->counts.count ? sums->counts.items[row] : 0, sums->usual_weight);

    if (row < sums->amounts.count)
        amount_add(&amount, sums->amounts.items[row]);
    return amount;
}

void row_sums_free(struct row_sums *sums);
