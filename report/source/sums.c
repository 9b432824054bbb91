#include "report/source/sums.h"

struct sums *sums_new(void)
{
    struct sums *sums = NEW(struct sums);

    profile_init(&sums->tables);
    return sums;
}

void sums_free(struct sums *sums)
{
    if (!sums)
        return;
    profile_free(&sums->tables);
    sample_block_free(&sums->rows);
    array_free(&sums->amounts);
    array_free(&sums->event_samples);
    free(sums);
}

void sums_add(struct sums *sums, const uint64_t values[COLUMN_END], struct sample_sum amount)
{
    sample_block_add(&sums->rows, values);
    array_push(&sums->amounts, amount);
}

#define copy_plain_table(to, from)                                                                 \
    ((to)->items = memory_copy((from)->items, (from)->count * sizeof *(from)->items),              \
     (to)->count = (to)->capacity = (from)->count)

void sums_copy_tables(const struct sums *sums, struct profile *copy)
{
    struct profile few = sums->tables;

    /* Their rows point to nothing, and are many. */
    few.frames.count = few.stacks.count = 0;
    wire_copy(&profile_schema, &few, copy);
    copy_plain_table(&copy->frames, &sums->tables.frames);
    copy_plain_table(&copy->stacks, &sums->tables.stacks);
}

void sums_read_block(const struct sums *sums, size_t index, struct sample_block *block)
{
    size_t first = index * SAMPLE_BLOCK_MAX;

    block->count = 0;
    sample_block_append(block, &sums->rows, first, MIN(SAMPLE_BLOCK_MAX, sums->rows.count - first));
    block->sums = sums->amounts.items + first;
}
