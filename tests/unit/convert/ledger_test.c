#include "convert/store/ledger.h"

#include "tests/unit/test.h"

enum { CHUNKS = 40, SAMPLES_A_CHUNK = 10 };

static struct tape_part part_of(uint32_t first_chunk, uint32_t end_chunk)
{
    return (struct tape_part){7, 3, first_chunk, end_chunk,
                              (uint64_t)(end_chunk - first_chunk) * SAMPLES_A_CHUNK};
}

/* Returns the number of attempts that it took. */
static size_t load(struct ledger *ledger, struct tape_part part)
{
    size_t attempts = 0;

    for (struct tape_part needed; ledger_next_need(ledger, &part, &needed); attempts++) {
        ck_assert_uint_lt(attempts, CHUNKS);
        if (needed.first_chunk != part.first_chunk || needed.end_chunk != part.end_chunk)
            needed = part_of(needed.first_chunk, needed.end_chunk);
        ledger_add(ledger, &needed);
    }
    return attempts;
}

TEST_EACH(pieces_that_overlap_leave_each_chunk_counted_once, 20)
{
    uint64_t seed = (uint64_t)_i;
    struct ledger ledger = {0};
    bool offered[CHUNKS] = {0};

    for (int round = 0; round < 12; round++) {
        uint32_t first = (uint32_t)random_below(&seed, CHUNKS);
        uint32_t end = first + 1 + (uint32_t)random_below(&seed, MIN(CHUNKS - first, 12));

        load(&ledger, part_of(first, end));
        ck_assert_uint_eq(load(&ledger, part_of(first, end)), 0);
        for (uint32_t chunk = 0; chunk < CHUNKS; chunk++) {
            int count = 0;

            offered[chunk] |= first <= chunk && chunk < end;
            array_each (entry, &ledger.segments.items[0].entries)
                count += entry->first_chunk <= chunk && chunk < entry->end_chunk;
            ck_assert_int_eq(count, offered[chunk]);
        }
    }
    ledger_free(&ledger);
}
END_TEST

TEST(a_better_copy_replaces_a_damaged_one_and_never_the_reverse)
{
    struct ledger ledger = {0};
    struct tape_part whole = part_of(0, 10), damaged = whole;

    damaged.samples -= SAMPLES_A_CHUNK;
    ck_assert_uint_eq(load(&ledger, damaged), 1);
    ck_assert_uint_eq(load(&ledger, whole), 1);
    ck_assert_uint_eq(load(&ledger, damaged), 0);
    whole.closed = true;
    ck_assert_uint_eq(load(&ledger, whole), 1);
    ck_assert_uint_eq(ledger.segments.items[0].generation, 3);
    ledger_free(&ledger);
}
END_TEST
