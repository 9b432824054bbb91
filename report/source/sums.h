/* A profile in memory whose rows are sums of samples, as a store gives them. */
#pragma once

#include "format/profile.h"

struct sums {
    struct profile tables;
    struct sample_block rows; /* of any number. Their weights are 0, so that nothing clips them */
    ARRAY(struct sample_sum) amounts;
    u64_array event_samples; /* by event, before any filter */
    bool was_filtered;       /* by thread or by code, so it cannot tell what else there is */
    double hosts_ns; /* the time recorded on all hosts, if one recording stands for many; else 0 */
};

struct sums *sums_new(void) NEVER_NULL;
void sums_free(struct sums *sums);

void sums_add(struct sums *sums, const uint64_t values[COLUMN_END], struct sample_sum amount);

/* Into a zeroed profile. */
void sums_copy_tables(const struct sums *sums, struct profile *copy);

static inline size_t sums_block_count(const struct sums *sums)
{
    return (sums->rows.count + SAMPLE_BLOCK_MAX - 1) / SAMPLE_BLOCK_MAX;
}

void sums_read_block(const struct sums *sums, size_t index, struct sample_block *block);
