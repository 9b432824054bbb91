#include "report/select/row_sums.h"

enum { HUGE_PAGE_BYTES = 2 << 20, PREFETCH_DISTANCE_SAMPLES = 32 };

/* array_extend(), but a large array starts on huge pages. */
#define extend_table(array, needed)                                                                \
    ({                                                                                             \
        size_t in_a_page_ = HUGE_PAGE_BYTES / sizeof *(array)->items;                              \
        if (!(array)->items && (needed) >= in_a_page_) {                                           \
            (array)->count = (needed);                                                             \
            (array)->capacity = ((needed) + in_a_page_ - 1) / in_a_page_ * in_a_page_;             \
            (array)->items = memory_table((array)->capacity, sizeof *(array)->items);              \
        }                                                                                          \
        array_extend(array, needed);                                                               \
    })

static bool all_equal(const uint64_t *values, size_t count, uint64_t value)
{
    uint64_t differences = 0;

    for (size_t i = 0; i < count; i++)
        differences |= values[i] ^ value;
    return !differences;
}

static void count_rows(uint32_t *counts, const uint64_t *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE_SAMPLES < count)
            __builtin_prefetch(&counts[rows[i + PREFETCH_DISTANCE_SAMPLES]], true);
        counts[rows[i]]++;
    }
}

static void weigh_rows(struct amount *amounts, const uint64_t *rows, const uint64_t *weights,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE_SAMPLES < count)
            __builtin_prefetch(&amounts[rows[i + PREFETCH_DISTANCE_SAMPLES]], true);
        amount_add(&amounts[rows[i]], amount_of(1, weights[i]));
    }
}

void row_sums_add(struct row_sums *sums, size_t row_count, const uint64_t *rows,
                  const struct sample_block *block)
{
    const uint64_t *weights = block->columns[COLUMN_WEIGHT];
    size_t count = block->count;

    if (block->sums) {
        extend_table(&sums->amounts, row_count);
        for (size_t i = 0; i < count; i++)
            amount_add(&sums->amounts.items[rows[i]], amount_of_row(block, i));
        return;
    }
    if (count && !sums->counted)
        sums->usual_weight = weights[0];
    if (sums->counted + count <= UINT32_MAX && all_equal(weights, count, sums->usual_weight)) {
        extend_table(&sums->counts, row_count);
        count_rows(sums->counts.items, rows, count);
        sums->counted += count;
    } else {
        extend_table(&sums->amounts, row_count);
        weigh_rows(sums->amounts.items, rows, weights, count);
    }
}

void row_sums_free(struct row_sums *sums)
{
    array_free(&sums->amounts);
    array_free(&sums->counts);
    *sums = (struct row_sums){0};
}
